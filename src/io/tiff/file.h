#pragma once

#include <tiffio.h>

#include <cerrno>
#include <cstdarg>
#include <memory>
#include <new>
#include <string>

#include "io/codec.h"

namespace pyflame_vision::io {

/// A libtiff handle on the first image in a file's bytes. It keeps its messages to itself.
class TiffFile {
 public:
  explicit TiffFile(const EncodedBytes& encoded);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  TIFF* handle() const { return handle_.get(); }
  const EncodedBytes& encoded() const { return encoded_; }

  /// A tag of one number, which must have the type that libtiff gives it.
  template <class T>
  T field(uint32_t tag, T otherwise = 0) const {
    TIFFGetField(handle(), tag, &otherwise);
    return otherwise;
  }

  /// Whether `calls` return true and libtiff finds no pixels lacking. It only warns of some.
  template <class Calls>
  bool succeeds(Calls calls) {
    failure_[0] = '\0';
    errno = 0;
    const bool is_done = calls();
    if (lacks_memory_) throw std::bad_alloc();
    return is_done && failure_[0] == '\0';
  }
  /// Throws the first complaint of the last `succeeds`.
  [[noreturn]] void refuse(const char* part) const;

  /// libtiff mends these flaws of a header in ways that look like sound tags.
  bool lists_too_few_pieces() const { return lists_too_few_pieces_; }
  bool has_undeclared_bands() const { return has_undeclared_bands_; }

 private:
  static int on_error(TIFF*, void* self, const char*, const char* format, va_list arguments);
  static int on_warning(TIFF*, void* self, const char*, const char* format, va_list arguments);
  static tmsize_t on_read(thandle_t self, void* to, tmsize_t count);
  static toff_t on_seek(thandle_t self, toff_t offset, int whence);
  static toff_t on_size(thandle_t self);
  static int on_map(thandle_t self, void** start, toff_t* size);

  const EncodedBytes& encoded_;
  uint64_t position_ = 0;
  char failure_[256]{};
  bool lacks_memory_ = false;
  bool lists_too_few_pieces_ = false;
  bool has_undeclared_bands_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> handle_{nullptr, TIFFClose};
};

}  // namespace pyflame_vision::io
