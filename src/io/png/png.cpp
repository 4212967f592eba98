#include <png.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>
#include <vector>

#include "io/codec.h"
#include "io/png/chunks.h"
#include "io/png/inflated.h"
#include "io/png/memory.h"
#include "io/png/orientation.h"

namespace pyflame_vision::io {
namespace {

/// A libpng reader, set up to give one read mode, whose errors become exceptions that name the
/// file.
class PngSession {
 public:
  PngSession(const EncodedBytes& encoded, ImageReadMode mode, bool allow_truncated)
      : encoded_(encoded),
        unread_(allow_truncated ? without_zero_tail(bytes_of(encoded)) : bytes_of(encoded)),
        allow_truncated_(allow_truncated) {
    handles_.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, this, on_error, on_warning,
                                            &memory_, PngMemory::take, PngMemory::release);
    handles_.info = png_create_info_struct(handles_.png);
    if (handles_.info == nullptr) throw std::bad_alloc();
    run([this](png_structp png) {
      png_set_read_fn(png, this, on_read);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours are checked below.
      // Only the pixels matter. Unread, a bad profile or gamma cannot fail or change them.
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      if (allow_truncated_) forgive_flaws();
      png_read_info(png, handles_.info);
      // `check_chunks` verifies the rest, also those that a crop does not reach.
      png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    });
    check_header_size(encoded, png_get_image_height(png(), info()),
                      png_get_image_width(png(), info()));
    stored_ = spec();
    stored_bits_ = png_get_bit_depth(png(), info());
    stored_type_ = png_get_color_type(png(), info());
    has_transparency_ = png_get_valid(png(), info(), PNG_INFO_tRNS) != 0;
    if (stored_type_ == PNG_COLOR_TYPE_PALETTE) read_palette();
    run([this, mode](png_structp png) {
      request(mode);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, handles_.info);
    });
  }

  /// Runs libpng calls. libpng leaves them by longjmp, so `calls` may own nothing.
  template <class Calls>
  void run(Calls calls) {
    if (setjmp(png_jmpbuf(png())) != 0) {
      if (memory_.ran_out) throw std::bad_alloc();
      fail_decoding(encoded_, "bad PNG: ", message_);
    }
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

  int64_t fewest_bytes() const {
    constexpr int kBestDeflateRatio = 1032;
    return stored_bytes() / kBestDeflateRatio;
  }

  /// Whether reading on below a crop, to the stream's own checksum, takes next to no time.
  bool is_small() const {
    constexpr int64_t kFewBytes = 1 << 17;
    return stored_bytes() <= kFewBytes;
  }

  /// Whether the faster decoder gives libpng's pixels, and the region needs enough of the data.
  bool suits_inflating(Rect region) const {
    const int channels = spec().channels;
    const bool makes_gray = (expands() || stored_.channels >= 3) && channels < 3;
    const bool keys_alpha = has_transparency_ && !expands() && channels % 2 == 0;
    return stored_bits_ == 8 && passes_ == 1 && !makes_gray && !keys_alpha &&
           stored_bytes() <= kMostInflatedBytes &&
           (region.bottom() >= stored_.size.height / 3 || is_small());
  }

  std::unique_ptr<graph::RowDecoder> inflated_rows(Rect region) const {
    std::optional<Palette> palette;
    if (expands()) palette.emplace(palette_, spec().channels);
    return inflated_png_rows(bytes_of(encoded_), stored_, palette, spec().channels, region);
  }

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

  bool expands() const { return stored_type_ == PNG_COLOR_TYPE_PALETTE && !gives_indices(); }
  int64_t stored_bytes() const {
    return int64_t{stored_.size.height} * stored_.size.width * stored_.channels * stored_bits_ / 8;
  }

  void forgive_flaws() {
    png_set_crc_action(png(), PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    for_each_png_chunk(unread_, [this](PngChunk chunk) {
      if (chunk.is("IDAT") && !chunk.body().empty()) last_stream_byte_ = &chunk.body().back();
    });
  }

  /// libpng uses nothing of a read that the file's end cuts short, so reads are small. It also
  /// drops the last row if it meets a bad stream checksum with it, so the last byte comes alone.
  void size_next_read() {
    constexpr ptrdiff_t kMostBytes = 64;
    const ptrdiff_t ahead = last_stream_byte_ != nullptr ? last_stream_byte_ - unread_.data() : 0;
    png_set_compression_buffer_size(png(), ahead > 0 ? std::min(ahead, kMostBytes) : kMostBytes);
  }

  void read_palette() {
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int colour_count = 0;
    int alpha_count = 0;
    png_get_PLTE(png(), info(), &colours, &colour_count);
    png_get_tRNS(png(), info(), &alphas, &alpha_count, nullptr);
    for (int i = 0; i < colour_count; ++i)
      palette_.insert(palette_.end(), {colours[i].red, colours[i].green, colours[i].blue,
                                       i < alpha_count ? alphas[i] : uint8_t{255}});
  }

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
    auto& session = *static_cast<PngSession*>(png_get_io_ptr(png));
    ByteSpan& unread = session.unread_;
    if (count > unread.size()) png_error(png, "the file ends before the image does");
    std::memcpy(to, unread.data(), count);
    unread = unread.subspan(count);
    if (session.allow_truncated_) session.size_next_read();
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& session = *static_cast<PngSession*>(png_get_error_ptr(png));
    std::snprintf(session.message_, sizeof(session.message_), "%s", message);
    png_longjmp(png, 1);
  }

  // libpng only warns of a bad stream checksum that it meets after the last row.
  static void on_warning(png_structp png, png_const_charp message) {
    if (std::strstr(message, "incorrect data check") != nullptr) on_error(png, message);
  }

  const EncodedBytes& encoded_;
  ByteSpan unread_;
  bool allow_truncated_;
  const uint8_t* last_stream_byte_ = nullptr;
  PngMemory memory_;
  Handles handles_;
  graph::ImageSpec stored_;
  int stored_bits_ = 0;
  int stored_type_ = 0;
  bool has_transparency_ = false;
  std::vector<uint8_t> palette_;
  int passes_ = 1;
  char message_[256]{};
};

/// Refuses a file whose pixels fail their checksums, and tells whether it has its end marker.
bool check_chunks(const EncodedBytes& encoded) {
  return for_each_png_chunk(bytes_of(encoded), [&](PngChunk chunk) {
    for (const char* type : {"IDAT", "tRNS"})
      if (chunk.is(type) && !chunk.matches_checksum())
        fail_decoding(encoded, "bad PNG: ", type, ": CRC error");
  });
}

/// Rows cannot be skipped, since each is predicted from the one above, but decoding stops early.
class PngRows final : public graph::RowDecoder {
 public:
  PngRows(const EncodedBytes& encoded, DecodeSettings settings, Rect region)
      : session_(encoded, settings.mode, settings.allow_truncated),
        allow_truncated_(settings.allow_truncated),
        spec_(session_.spec()),
        region_(region),
        pixel_bytes_(ptrdiff_t{spec_.channels} * size_of(spec_.dtype)),
        row_bytes_(pixel_bytes_ * spec_.size.width),
        // An interlaced image revisits every row, so the region is kept, after one row for the
        // rest.
        rows_(Tensor::empty(
            {row_bytes_ * (interlaced() ? region.height + 1 : 1) + ptrdiff_t{graph::kRowSlack}},
            DType::uint8)) {
    const bool has_end = allow_truncated_ || check_chunks(encoded);
    const bool inflates = has_end && session_.suits_inflating(region);
    if (inflates) inflated_ = session_.inflated_rows(region);
    if (inflated_) return;
    if (allow_truncated_) clear_rows();
    if (interlaced())
      read_passes();
    else if (!allow_truncated_ && (!has_end || inflates))
      read_every_row(encoded, settings.mode);
  }

  const std::byte* row(int y) override {
    if (inflated_) return inflated_->row(y);
    if (!interlaced()) read_up_to(region_.top + y);
    return reinterpret_cast<const std::byte*>(slot(interlaced() ? y + 1 : 0)) +
           region_.left * pixel_bytes_;
  }

 private:
  bool interlaced() const { return session_.passes() > 1; }
  png_bytep slot(int index) const { return rows_.data<uint8_t>() + index * row_bytes_; }
  void clear_rows() { std::memset(rows_.bytes(), 0, rows_.numel()); }

  /// Judges a file that shows a flaw, wherever the region lies.
  void read_every_row(const EncodedBytes& encoded, ImageReadMode mode) const {
    PngSession(encoded, mode, /*allow_truncated=*/false).run([this](png_structp png) {
      for (int y = 0; y < spec_.size.height; ++y) png_read_row(png, nullptr, nullptr);
    });
  }

  void read_up_to(int last) {
    if (!ended_) {
      read([this, last](png_structp png) {
        for (; rows_read_ <= last; ++rows_read_) {
          if (allow_truncated_) clear_rows();
          png_read_row(png, slot(0), nullptr);
        }
        if (allow_truncated_ || last + 1 != region_.bottom() || !session_.is_small()) return;
        for (; rows_read_ < spec_.size.height; ++rows_read_) png_read_row(png, nullptr, nullptr);
      });
    }
    // The image's last row is delivered before a flaw that follows it.
    if (ended_ && rows_read_ != last) clear_rows();
  }

  template <class Calls>
  void read(Calls calls) {
    try {
      session_.run(calls);
    } catch (const DecodeError&) {
      if (!allow_truncated_) throw;
      ended_ = true;
    }
  }

  void read_passes() {
    read([this](png_structp png) {
      for (int pass = 0; pass < session_.passes(); ++pass) {
        for (int y = 0; y < spec_.size.height; ++y) {
          png_bytep to = slot(y >= region_.top && y < region_.bottom() ? y - region_.top + 1 : 0);
          // In the second place, a pass also covers the pixels of later ones, which may not come.
          png_read_row(png, allow_truncated_ ? nullptr : to, allow_truncated_ ? to : nullptr);
        }
      }
    });
  }

  PngSession session_;
  std::unique_ptr<graph::RowDecoder> inflated_;
  bool allow_truncated_;
  bool ended_ = false;
  graph::ImageSpec spec_;
  Rect region_;
  ptrdiff_t pixel_bytes_;
  ptrdiff_t row_bytes_;
  Tensor rows_;
  int rows_read_ = 0;
};

}  // namespace

OpenedImage open_png(const EncodedBytes& encoded, const ReadOptions& options) {
  const PngSession session(encoded, options.mode, options.allow_truncated);
  const graph::ImageSpec spec = session.spec();
  if (!options.allow_truncated) check_length(encoded, spec.size, session.fewest_bytes());
  const bool deep_gray = spec.channels == 1 && spec.dtype == DType::uint16;
  const char* mode = deep_gray ? "I;16" : pillow_mode_for(spec.channels);
  return {std::make_shared<CodecImage<PngRows>>("PNG", encoded, options, spec),
          session.gives_indices() ? "P" : mode,
          options.apply_exif_orientation ? png_orientation(bytes_of(encoded)) : 1};
}

}  // namespace pyflame_vision::io
