// Chroma at full size, and RGB from YCbCr, each rounded as libjpeg rounds it.

#include "io/jpeg/decoder/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/jpeg/decoder/pixel_kernels.cpp"
#include <hwy/foreach_target.h>

#include "io/jpeg/decoder/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::io::jpeg::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

const PixelKernels* pixel_table() { return nullptr; }

#else

constexpr hn::Half<decltype(d8)> kHalfOfBytes;

HWY_INLINE Shorts thrice(Shorts value) { return hn::Add(value, hn::Add(value, value)); }

HWY_INLINE Shorts three_to_one(const uint8_t* near, const uint8_t* far) {
  return hn::Add(thrice(hn::PromoteTo(d16, hn::LoadU(kHalfOfBytes, near))),
                 hn::PromoteTo(d16, hn::LoadU(kHalfOfBytes, far)));
}

void widen(const uint8_t* near, const uint8_t* far, int even_bias, int odd_bias, uint8_t* out,
           int count) {
  for (int x = 0; x < count; x += kVectorBytes / 2) {
    const Shorts middle = thrice(three_to_one(near + x, far + x));
    const auto towards = [&](int side, int bias) HWY_ATTR {
      const Shorts sum = hn::Add(middle, three_to_one(near + side, far + side));
      return hn::ShiftRight<4>(hn::Add(sum, hn::Set(d16, static_cast<int16_t>(bias))));
    };
    const Shorts both =
        hn::Or(towards(x - 1, even_bias), hn::ShiftLeft<8>(towards(x + 1, odd_bias)));
    hn::StoreU(hn::BitCast(d8, both), d8, out + 2 * x);
  }
}

void blend(const uint8_t* near, const uint8_t* far, int bias, uint8_t* out, int count) {
  for (int x = 0; x < count; x += kVectorBytes / 2) {
    const Shorts sum =
        hn::Add(three_to_one(near + x, far + x), hn::Set(d16, static_cast<int16_t>(bias)));
    hn::StoreU(hn::DemoteTo(kHalfOfBytes, hn::ShiftRight<2>(sum)), kHalfOfBytes, out + x);
  }
}

// libjpeg rounds 1.402 Cr, -0.34414 Cb - 0.71414 Cr and 1.772 Cb, with weights of 16 bits. The
// shorter weights of red and blue give the same for each of the 256 values.
HWY_INLINE void to_rgb(Shorts luma, Shorts blue, Shorts red, Shorts (&rgb)[3]) {
  const Shorts cb = hn::Sub(blue, hn::Set(d16, 128)), cr = hn::Sub(red, hn::Set(d16, 128));
  const auto green = [](Shorts pairs) HWY_ATTR {
    return hn::ShiftRight<16>(hn::Add(weighed(pairs, -22554, 18734), hn::Set(d32, 1 << 15)));
  };
  rgb[0] = hn::Add(hn::Add(luma, cr), hn::MulFixedPoint15(cr, hn::Set(d16, 13173)));
  rgb[1] = hn::Add(hn::Sub(luma, cr), narrowed(green(hn::InterleaveLower(d16, cb, cr)),
                                               green(hn::InterleaveUpper(d16, cb, cr))));
  rgb[2] = hn::Add(hn::Add(luma, cb), hn::MulFixedPoint15(cb, hn::Set(d16, 25297)));
}

template <int Channels, bool IsPlanar, bool HasChroma>
HWY_INLINE void colour_vector(const SampleRow& in, int x, uint8_t* out, ptrdiff_t plane_stride) {
  const Bytes luma = hn::LoadU(d8, in[0] + x);
  Bytes values[4] = {luma, luma, luma, luma};
  if constexpr (HasChroma) {
    const Bytes blue = hn::LoadU(d8, in[1] + x), red = hn::LoadU(d8, in[2] + x);
    const auto lower = [](Bytes bytes) HWY_ATTR {
      return hn::BitCast(d16, hn::InterleaveLower(d8, bytes, hn::Zero(d8)));
    };
    const auto upper = [](Bytes bytes) HWY_ATTR {
      return hn::BitCast(d16, hn::InterleaveUpper(d8, bytes, hn::Zero(d8)));
    };
    Shorts low[3], high[3];
    to_rgb(lower(luma), lower(blue), lower(red), low);
    to_rgb(upper(luma), upper(blue), upper(red), high);
    for (int c = 0; c < 3; ++c) values[c] = narrowed(low[c], high[c]);
  }
  if constexpr (Channels % 2 == 0) values[Channels - 1] = hn::Set(d8, 255);
  if constexpr (IsPlanar || Channels == 1) {
    for (int c = 0; c < Channels; ++c) hn::StoreU(values[c], d8, out + c * plane_stride);
  } else if constexpr (Channels == 2) {
    hn::StoreInterleaved2(values[0], values[1], d8, out);
  } else if constexpr (Channels == 3) {
    hn::StoreInterleaved3(values[0], values[1], values[2], d8, out);
  } else {
    hn::StoreInterleaved4(values[0], values[1], values[2], values[3], d8, out);
  }
}

template <int Channels, bool IsPlanar, bool HasChroma>
void colour_row(const SampleRow& samples, const PixelRow& pixels) {
  constexpr int kPixelBytes = IsPlanar ? 1 : Channels;  // NOLINT(bugprone-branch-clone)
  const SampleRow in = samples;
  uint8_t spill[Channels * kVectorBytes];
  const bool is_short = pixels.width < kVectorBytes;
  const PixelRow out = is_short ? PixelRow{spill, Channels, kVectorBytes, kVectorBytes} : pixels;
  for (int next = 0; next < out.width; next += kVectorBytes) {
    const int x = std::min(next, out.width - kVectorBytes);  // The last overlaps its neighbour.
    colour_vector<Channels, IsPlanar, HasChroma>(in, x, out.data + x * kPixelBytes,
                                                 out.plane_stride);
  }
  for (int c = 0; is_short && c < Channels / kPixelBytes; ++c)
    std::memcpy(pixels.data + c * pixels.plane_stride, spill + c * kVectorBytes,
                pixels.width * kPixelBytes);
}

template <bool IsPlanar>
void colour_in_layout(const SampleRow& in, const PixelRow& out) {
  static constexpr std::array kRows{colour_row<1, IsPlanar, false>, colour_row<2, IsPlanar, false>,
                                    colour_row<3, IsPlanar, false>, colour_row<4, IsPlanar, false>,
                                    colour_row<3, IsPlanar, true>,  colour_row<4, IsPlanar, true>};
  kRows[out.channels - 1 + (in[1] != nullptr ? 2 : 0)](in, out);
}

void colour(const SampleRow& in, const PixelRow& out) {
  out.plane_stride != 0 ? colour_in_layout<true>(in, out) : colour_in_layout<false>(in, out);
}

const PixelKernels* pixel_table() {
  static constexpr PixelKernels kKernels{widen, blend, colour};
  return &kKernels;
}

#endif
}  // namespace pyflame_vision::io::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::io::jpeg {

HWY_EXPORT(pixel_table);

const PixelKernels* pixel_kernels() { return HWY_DYNAMIC_DISPATCH(pixel_table)(); }

}  // namespace pyflame_vision::io::jpeg
#endif
