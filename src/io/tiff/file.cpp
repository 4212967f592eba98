#include "io/tiff/file.h"

#include <cstdio>
#include <cstring>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {

TiffFile::TiffFile(const EncodedBytes& encoded) : encoded_(encoded) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  // A damaged count is then a bad file, and not a lack of memory.
  const int64_t most_pixels = std::min(limits().max_image_pixels.get(), int64_t{1} << 46);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(),
                                      8 * (most_pixels + encoded.bytes.numel()) + (1 << 20));
  // Errors in tags that the pixels do not need leave the handle good.
  succeeds([&] {
    handle_.reset(TIFFClientOpenExt(
        "TIFF", "rc", this, on_read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; },
        on_seek, [](thandle_t) { return 0; }, on_size, on_map, [](thandle_t, void*, toff_t) {},
        options.get()));
    return true;
  });
  if (!handle_) refuse("its header is");
}

void TiffFile::refuse(const char* part) const {
  fail_decoding(encoded_, "bad TIFF: ", part, " damaged or truncated",
                failure_[0] != '\0' ? concat(" (", failure_, ')') : "");
}

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                       va_list arguments) {
  auto& file = *static_cast<TiffFile*>(self);
  // libtiff and its codecs have dozens of wordings for this.
  file.lacks_memory_ |= errno == ENOMEM;
  if (file.failure_[0] == '\0')
    std::vsnprintf(file.failure_, sizeof(file.failure_), format, arguments);
  return 1;
}

int TiffFile::on_warning(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format,
                         va_list arguments) {
  auto& file = *static_cast<TiffFile*>(self);
  file.lacks_memory_ |= errno == ENOMEM;
  char text[sizeof(file.failure_)];
  std::vsnprintf(text, sizeof(text), format, arguments);
  const auto says = [&](const char* phrase) { return std::strstr(text, phrase) != nullptr; };
  file.lists_too_few_pieces_ |= says("Incorrect count") && (says("Offsets") || says("ByteCounts"));
  file.has_undeclared_bands_ |= says("Defining non-color channels as ExtraSamples");
  const bool costs_pixels = says("remature end") || says("Premature EOF") ||
                            says("bad Huffman code") || says("instead of RST") ||
                            says("Improper JPEG strip");
  if (costs_pixels && file.failure_[0] == '\0') std::memcpy(file.failure_, text, sizeof(text));
  return 1;
}

tmsize_t TiffFile::on_read(thandle_t self, void* to, tmsize_t count) {
  auto& file = *static_cast<TiffFile*>(self);
  const ByteSpan bytes = bytes_of(file.encoded_);
  if (file.position_ >= bytes.size() || count <= 0) return 0;
  const size_t given = std::min<size_t>(count, bytes.size() - file.position_);
  std::memcpy(to, &bytes[file.position_], given);
  file.position_ += given;
  return static_cast<tmsize_t>(given);
}

toff_t TiffFile::on_seek(thandle_t self, toff_t offset, int whence) {
  uint64_t& position = static_cast<TiffFile*>(self)->position_;
  position = offset + (whence == SEEK_CUR ? position : whence == SEEK_END ? on_size(self) : 0);
  return position;
}

toff_t TiffFile::on_size(thandle_t self) {
  return static_cast<TiffFile*>(self)->encoded_.bytes.numel();
}

int TiffFile::on_map(thandle_t self, void** start, toff_t* size) {
  *start = static_cast<TiffFile*>(self)->encoded_.bytes.bytes();
  *size = on_size(self);
  return 1;
}

}  // namespace pyflame_vision::io
