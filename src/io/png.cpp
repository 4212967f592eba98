#include <png.h>

#include <bit>
#include <cstdio>
#include <cstring>
#include <vector>

#include "io/codec.h"
#include "io/exif.h"

namespace pyflame_vision::io {
namespace {

/// A libpng reader, set up to give one read mode, whose errors become exceptions that name the
/// file.
class PngSession {
 public:
  PngSession(const EncodedBytes& encoded, ImageReadMode mode)
      : encoded_(encoded), unread_(bytes_of(encoded)) {
    handles_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning);
    handles_.info = png_create_info_struct(handles_.png);
    if (handles_.info == nullptr) throw std::bad_alloc();
    run([this](png_structp png) {
      png_set_read_fn(png, this, on_read);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours are checked below.
      // Only the pixels matter. Unread, a bad profile or gamma cannot fail or change them.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png, handles_.info);
    });
    check_header_size(encoded, png_get_image_height(png(), info()),
                      png_get_image_width(png(), info()));
    run([this, mode](png_structp png) {
      request(mode);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, handles_.info);
    });
  }

  /// Runs libpng calls. libpng leaves them by longjmp, so `calls` may own nothing.
  template <class Calls>
  void run(Calls calls) {
    if (setjmp(png_jmpbuf(png())) != 0) fail_decoding(encoded_, "bad PNG: ", message_);
    calls(png());
  }

  graph::ImageSpec spec() const {
    return {png_get_channels(png(), info()),
            {static_cast<int>(png_get_image_height(png(), info())),
             static_cast<int>(png_get_image_width(png(), info()))},
            png_get_bit_depth(png(), info()) == 16 ? DType::uint16 : DType::uint8};
  }
  bool gives_indices() const { return png_get_color_type(png(), info()) == PNG_COLOR_TYPE_PALETTE; }
  int passes() const { return passes_; }

 private:
  struct Handles {
    Handles() = default;
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }

    png_structp png = nullptr;
    png_infop info = nullptr;
  };

  png_structp png() const { return handles_.png; }
  png_infop info() const { return handles_.info; }

  void request(ImageReadMode mode) {
    const int stored = png_get_color_type(png(), info());
    if (mode == ImageReadMode::unchanged) {
      if (stored == PNG_COLOR_TYPE_PALETTE) png_set_packing(png());
      if (stored == PNG_COLOR_TYPE_GRAY && png_get_bit_depth(png(), info()) < 8)
        png_set_expand_gray_1_2_4_to_8(png());
      if (std::endian::native == std::endian::little) png_set_swap(png());
      return;
    }
    const int channels = channels_in(mode, 0);
    const bool has_colour = (stored & PNG_COLOR_MASK_COLOR) != 0;
    png_set_expand(png());
    png_set_strip_16(png());
    if (channels >= 3 && !has_colour) png_set_gray_to_rgb(png());
    if (channels < 3 && has_colour)
      png_set_rgb_to_gray(png(), PNG_ERROR_ACTION_NONE, 0.2989, 0.587);
    if (channels % 2 == 0)
      png_set_add_alpha(png(), 0xFFFF, PNG_FILLER_AFTER);
    else
      png_set_strip_alpha(png());
  }

  static void on_read(png_structp png, png_bytep to, size_t count) {
    ByteSpan& unread = static_cast<PngSession*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "the file ends before the image does");
    std::memcpy(to, unread.data(), count);
    unread = unread.subspan(count);
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& session = *static_cast<PngSession*>(png_get_error_ptr(png));
    std::snprintf(session.message_, sizeof(session.message_), "%s", message);
    png_longjmp(png, 1);
  }

  static void on_warning(png_structp /*png*/, png_const_charp /*message*/) {}

  const EncodedBytes& encoded_;
  ByteSpan unread_;
  Handles handles_;
  int passes_ = 1;
  char message_[256]{};
};

/// Rows cannot be skipped, since each is predicted from the one above, but decoding stops early.
class PngRows final : public graph::RowDecoder {
 public:
  PngRows(const EncodedBytes& encoded, ImageReadMode mode, Rect region)
      : session_(encoded, mode),
        spec_(session_.spec()),
        region_(region),
        pixel_bytes_(ptrdiff_t{spec_.channels} * size_of(spec_.dtype)),
        row_bytes_(pixel_bytes_ * spec_.size.width),
        // An interlaced image revisits every row, so the region is kept, after one row for the
        // rest.
        rows_(Tensor::empty(
            {row_bytes_ * (interlaced() ? region.height + 1 : 1) + ptrdiff_t{graph::kRowSlack}},
            DType::uint8)) {
    if (!interlaced()) return;
    session_.run([this](png_structp png) {
      for (int pass = 0; pass < session_.passes(); ++pass)
        for (int y = 0; y < spec_.size.height; ++y)
          png_read_row(png,
                       slot(y >= region_.top && y < region_.bottom() ? y - region_.top + 1 : 0),
                       nullptr);
    });
  }

  const std::byte* row(int y) override {
    if (!interlaced()) {
      session_.run([this, y](png_structp png) {
        for (; rows_read_ <= region_.top + y; ++rows_read_) png_read_row(png, slot(0), nullptr);
      });
    }
    return reinterpret_cast<const std::byte*>(slot(interlaced() ? y + 1 : 0)) +
           region_.left * pixel_bytes_;
  }

 private:
  bool interlaced() const { return session_.passes() > 1; }
  png_bytep slot(int index) const { return rows_.data<uint8_t>() + index * row_bytes_; }

  PngSession session_;
  graph::ImageSpec spec_;
  Rect region_;
  ptrdiff_t pixel_bytes_;
  ptrdiff_t row_bytes_;
  Tensor rows_;
  int rows_read_ = 0;
};

// The eXIf chunk may follow the pixels, where libpng would see it only after decoding them.
int orientation_of(ByteSpan file) {
  constexpr size_t kSignature = 8;
  constexpr size_t kChunkFrame = 12;
  for (size_t at = kSignature; at + kChunkFrame <= file.size();) {
    const size_t length = png_get_uint_32(&file[at]);
    if (length > file.size() - at - kChunkFrame) break;
    if (std::memcmp(&file[at + 4], "eXIf", 4) == 0)
      return exif_orientation(file.subspan(at + 8, length));
    at += kChunkFrame + length;
  }
  return 1;
}

}  // namespace

OpenedImage open_png(const EncodedBytes& encoded, const ReadOptions& options) {
  const PngSession session(encoded, options.mode);
  const graph::ImageSpec spec = session.spec();
  const bool deep_gray = spec.channels == 1 && spec.dtype == DType::uint16;
  const char* mode = deep_gray ? "I;16" : pillow_mode_for(spec.channels);
  return {std::make_shared<CodecImage<PngRows>>("PNG", encoded, options.mode, spec),
          session.gives_indices() ? "P" : mode,
          options.apply_exif_orientation ? orientation_of(bytes_of(encoded)) : 1};
}

}  // namespace pyflame_vision::io
