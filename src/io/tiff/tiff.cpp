// What a TIFF's bands mean: gray, colours, ink, indices and alpha.

#include "io/tiff/tiff.h"

#include "io/depth.h"
#include "io/exif.h"
#include "io/tiff/samples.h"

namespace pyflame_vision::io {
namespace {

struct TiffBands {
  uint16_t photometric = PHOTOMETRIC_MINISBLACK;
  /// How many of the first bands make up the picture, or 0 if they make none.
  int colours = 0;
  std::optional<int> alpha;
  bool is_premultiplied = false;

  int used() const { return colours + (alpha ? 1 : 0); }
  bool is_ink() const { return photometric == PHOTOMETRIC_SEPARATED && colours == 4; }
};

int colours_in(const TiffFile& file, uint16_t photometric) {
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MASK:
    case PHOTOMETRIC_PALETTE: return 1;
    case PHOTOMETRIC_RGB: return 3;
    case PHOTOMETRIC_SEPARATED:
      return file.field<uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK ? 4 : 0;
    default: return 0;
  }
}

TiffBands bands_of(const TiffFile& file, uint16_t photometric, const TiffLayout& layout) {
  const int count = layout.bands;
  TiffBands bands{photometric, colours_in(file, photometric), std::nullopt, false};
  if (bands.colours == 0 || bands.colours > count) return {photometric, 0, std::nullopt, false};
  uint16_t extras = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(file.handle(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  for (int i = extras - 1; i >= 0; --i) {
    if (kinds[i] == EXTRASAMPLE_UNSPECIFIED || count - extras + i < bands.colours) continue;
    bands.alpha = count - extras + i;
    bands.is_premultiplied = kinds[i] == EXTRASAMPLE_ASSOCALPHA;
  }
  if (!bands.alpha && file.has_undeclared_bands() && count == bands.colours + 1 && !bands.is_ink())
    bands.alpha = bands.colours;
  // Pillow shows the gray of these, whose second band is mostly an alpha that is not called one.
  if (count == 2 && layout.dtype == DType::uint8 && layout.planes == 1) return bands;
  // Writers of measurements call any bands gray. Only three of them can be shown with none lost.
  if (bands.colours == 1 && photometric != PHOTOMETRIC_PALETTE && bands.used() < count)
    bands.colours = bands.alpha.value_or(count) == 3 && count - bands.used() == 2 ? 3 : 0;
  return bands;
}

/// Calls `change` with the first band of each pixel of `from` and of a new uint8 image.
template <class T = uint8_t, class Change>
Tensor map_pixels(const Tensor& from, int channels, Change change) {
  const int64_t height = from.shape()[0];
  const int64_t width = from.shape()[1];
  const int64_t step = from.strides()[1];
  Tensor to = Tensor::empty({height, width, channels}, DType::uint8);
  for (int64_t y = 0; y < height; ++y) {
    const T* in = from.data<T>() + y * from.strides()[0];
    uint8_t* out = to.data<uint8_t>() + y * width * channels;
    for (int64_t x = 0; x < width; ++x) change(in + x * step, out + x * channels);
  }
  return to;
}

/// Samples of up to 8 bits as they are shown: white is 255, and colours do not depend on alpha.
Tensor as_shown(const Tensor& samples, const TiffBands& bands, int bits) {
  const bool inverts = bands.photometric == PHOTOMETRIC_MINISWHITE;
  if (bits == 8 && !inverts && !bands.is_premultiplied) return samples;
  const int white = (1 << bits) - 1;
  std::array<uint8_t, 256> levels{};
  for (int i = 0; i <= white; ++i) levels[i] = static_cast<uint8_t>((i * 255 + white / 2) / white);
  const auto count = static_cast<int>(samples.shape()[2]);
  const int64_t step = samples.strides()[2];
  if (count == 1) {
    const auto flip = static_cast<uint8_t>(inverts ? 255 : 0);
    if (255 % white == 0)
      return map_pixels(samples, 1, [flip, gain = levels[1]](const uint8_t* in, uint8_t* out) {
        *out = static_cast<uint8_t>(*in * gain ^ flip);
      });
  }
  return map_pixels(samples, count, [&](const uint8_t* in, uint8_t* out) {
    for (int c = 0; c < count; ++c) out[c] = levels[in[c * step]];
    const int alpha = bands.is_premultiplied && bands.alpha ? out[*bands.alpha] : 255;
    for (int c = 0; c < bands.colours; ++c) {
      if (alpha != 255)
        out[c] = static_cast<uint8_t>(alpha == 0 ? 0 : std::min(out[c] * 255 / alpha, 255));
      if (inverts) out[c] = static_cast<uint8_t>(255 - out[c]);
    }
  });
}

/// Rounded as Pillow rounds it.
Tensor ink_to_rgb(const Tensor& ink) {
  const bool has_alpha = ink.shape()[2] == 5;
  const int64_t step = ink.strides()[2];
  return map_pixels(ink, has_alpha ? 4 : 3, [=](const uint8_t* in, uint8_t* out) {
    const int light = 255 - in[3 * step];
    for (int c = 0; c < 3; ++c) {
      const int absorbed = in[c * step] * light + 128;
      out[c] = static_cast<uint8_t>(light - (((absorbed >> 8) + absorbed) >> 8));
    }
    if (has_alpha) out[3] = in[4 * step];
  });
}

/// R, G, B and A of each index.
std::vector<uint8_t> colour_map_of(const TiffFile& file, const TiffLayout& layout) {
  std::array<const uint16_t*, 3> maps{};
  if (layout.bits > 16 || layout.sample_format != SAMPLEFORMAT_UINT ||
      TIFFGetField(file.handle(), TIFFTAG_COLORMAP, maps.data(), &maps[1], &maps[2]) == 0)
    fail_decoding(file.encoded(), "bad TIFF: it has no palette that fits its samples");
  const size_t count = size_t{1} << layout.bits;
  // Some writers store 8-bit levels.
  const bool is_deep = std::ranges::any_of(
      maps, [&](const uint16_t* map) { return *std::max_element(map, map + count) > 255; });
  std::vector<uint8_t> colours(4 * count, 255);
  for (size_t i = 0; i < count; ++i)
    for (int c = 0; c < 3; ++c)
      colours[4 * i + c] = static_cast<uint8_t>(maps[c][i] >> (is_deep ? 8 : 0));
  return colours;
}

template <class T>
Tensor look_up_colours(const Tensor& samples, const std::vector<uint8_t>& colours,
                       const TiffBands& bands, int bits) {
  const int64_t alpha = bands.alpha.value_or(0) * samples.strides()[2];
  const int white = (1 << bits) - 1;
  return map_pixels<T>(samples, 4, [&](const T* in, uint8_t* out) {
    std::copy_n(&colours[size_t{4} * *in], 4, out);
    if (bands.alpha) out[3] = static_cast<uint8_t>(in[alpha] * 255 / white);
  });
}

StoredPixels indexed(const TiffFile& file, const TiffLayout& layout, const TiffBands& bands,
                     const Tensor& samples, bool is_unchanged) {
  std::vector<uint8_t> colours = colour_map_of(file, layout);
  if (layout.bits <= 8 && (layout.bands == 1 || (is_unchanged && layout.bands == 2)))
    return {samples, layout.bands == 1 ? "P" : "PA", std::move(colours)};
  if (is_unchanged) return {samples, mode_of_samples(samples)};
  const auto look_up = layout.bits <= 8 ? look_up_colours<uint8_t> : look_up_colours<uint16_t>;
  return {look_up(samples, colours, bands, layout.bits), "RGBA"};
}

/// The colours, and then alpha, which `bands` is told of.
Tensor picture_bands(const Tensor& samples, TiffBands& bands) {
  if (bands.alpha.value_or(bands.colours) == bands.colours)
    return samples.narrow(2, 0, bands.used());
  Tensor chosen = samples.narrow(2, 0, bands.used()).clone();
  const int sample = size_of(samples.dtype());
  const Tensor alpha = samples.select(2, bands.alpha.value_or(0)).clone();
  for (int64_t i = 0; i < alpha.numel(); ++i)
    std::copy_n(alpha.bytes() + i * sample, sample,
                chosen.bytes() + (i * bands.used() + bands.colours) * sample);
  bands.alpha = bands.colours;
  return chosen;
}

/// Pillow converts such YCbCr itself, and rounds otherwise than libtiff.
bool is_plain_ycbcr(const TiffFile& file, const TiffLayout& layout) {
  if (layout.compression != COMPRESSION_NONE || layout.bits != 8 || layout.bands_in_piece() != 3)
    return false;
  uint16_t across = 0;
  uint16_t down = 0;
  const float* ranges = nullptr;
  const float* weights = nullptr;
  constexpr std::array<float, 6> kFullRanges{0, 255, 128, 255, 128, 255};
  TIFFGetFieldDefaulted(file.handle(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  return across == 1 && down == 1 &&
         TIFFGetField(file.handle(), TIFFTAG_YCBCRCOEFFICIENTS, &weights) == 0 &&
         (TIFFGetField(file.handle(), TIFFTAG_REFERENCEBLACKWHITE, &ranges) == 0 ||
          std::ranges::equal(kFullRanges, std::span(ranges, kFullRanges.size())));
}

StoredPixels stored_in(TiffFile& file, const ReadOptions& options) {
  const TiffLayout layout = layout_of(file);
  if (!options.allow_truncated) check_pieces(file, layout);
  auto photometric = file.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
  if (photometric == PHOTOMETRIC_CIELAB && layout.bits == 8 && layout.bands == 3 &&
      options.fallback)
    fail<UnsupportedVariant>("decode_image", file.encoded().name, ": its colours are CIELAB");
  const bool is_unchanged = options.mode == ImageReadMode::unchanged;
  if (photometric == PHOTOMETRIC_YCBCR && options.fallback && !is_unchanged &&
      is_plain_ycbcr(file, layout))
    fail<UnsupportedVariant>("decode_image", file.encoded().name, ": its colours are YCbCr");
  if (photometric == PHOTOMETRIC_YCBCR && layout.bands == 1) photometric = PHOTOMETRIC_MINISBLACK;
  if (layout.is_jpeg_in_ycbcr) photometric = PHOTOMETRIC_RGB;
  if (photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_LOGL ||
      photometric == PHOTOMETRIC_LOGLUV)
    return {read_as_rgb(file, layout, options.allow_truncated), "RGB"};

  TiffBands bands = bands_of(file, photometric, layout);
  if (bands.colours == 0 && !is_unchanged)
    fail_decoding(file.encoded(), "its ", layout.bands, " bands (photometric interpretation ",
                  photometric, ") are not gray, RGB or CMYK. Mode UNCHANGED gives them all");
  Tensor samples = read_samples(file, layout, options.allow_truncated);
  if (photometric == PHOTOMETRIC_PALETTE)
    return indexed(file, layout, bands, samples, is_unchanged);

  const bool is_deep = layout.dtype != DType::uint8;
  if (is_unchanged) {
    if (!is_deep) samples = as_shown(samples, bands, layout.bits);
    if (bands.is_ink() && layout.bands == 4) return {samples, "CMYK"};
    return {samples, layout.bits == 1 && layout.bands == 1 ? "1" : mode_of_samples(samples)};
  }
  samples = picture_bands(samples, bands);
  if (is_deep) {
    const int bits = layout.bits - (layout.sample_format == SAMPLEFORMAT_INT ? 1 : 0);
    samples = to_eight_bits(samples, bands.colours, bits, options.value_range);
  }
  samples = as_shown(samples, bands, is_deep ? 8 : layout.bits);
  if (bands.is_ink()) samples = ink_to_rgb(samples);
  return {samples, mode_of_samples(samples)};
}

int orientation_of_tiff(const TiffFile& file) {
  if (const int tagged = file.field<uint16_t>(TIFFTAG_ORIENTATION); tagged >= 1 && tagged <= 8)
    return tagged;
  uint32_t length = 0;
  const uint8_t* packet = nullptr;
  if (TIFFGetField(file.handle(), TIFFTAG_XMLPACKET, &length, &packet) == 0) return 1;
  return orientation_in({}, {packet, length});
}

}  // namespace

StoredPixels read_tiff(const EncodedBytes& encoded, const ReadOptions& options) {
  TiffFile file(encoded);
  StoredPixels stored = stored_in(file, options);
  if (options.apply_exif_orientation) stored.orientation = orientation_of_tiff(file);
  return stored;
}

}  // namespace pyflame_vision::io
