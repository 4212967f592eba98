#include "io/channels.h"

#include <cstring>

namespace pyflame_vision::io {
namespace {

template <int From, int To>
void convert_pixels(const uint8_t* __restrict in, uint8_t* __restrict out, int64_t count) {
  for (int64_t x = 0; x < count; ++x, in += From, out += To) {
    if constexpr (To >= 3)
      for (int c = 0; c < 3; ++c) out[c] = in[From >= 3 ? c : 0];
    else if constexpr (From >= 3)
      out[0] = luma(in[0], in[1], in[2]);
    else
      out[0] = in[0];
    if constexpr (To % 2 == 0) out[To - 1] = From % 2 == 0 ? in[From - 1] : 255;
  }
}

template <int From>
constexpr std::array kConvertersFrom{convert_pixels<From, 1>, convert_pixels<From, 2>,
                                     convert_pixels<From, 3>, convert_pixels<From, 4>};

}  // namespace

void convert_channels(const uint8_t* in, int from, uint8_t* out, int to, int64_t count) {
  static constexpr std::array kConverters{kConvertersFrom<1>, kConvertersFrom<2>,
                                          kConvertersFrom<3>, kConvertersFrom<4>};
  kConverters[from - 1][to - 1](in, out, count);
}

Palette::Palette(std::span<const uint8_t> rgba, int channels) : channels_(channels) {
  constexpr uint8_t kBlack[] = {0, 0, 0, 255};
  for (size_t i = 0; i < entries_.size(); ++i)
    convert_channels(4 * i + 4 <= rgba.size() ? &rgba[4 * i] : kBlack, 4, entries_[i].data(),
                     channels, 1);
}

void Palette::expand(const uint8_t* indices, uint8_t* out, int count) const {
  const ptrdiff_t step = channels_;
#pragma GCC unroll 4
  for (int x = 0; x < count; ++x) std::memcpy(out + x * step, entries_[indices[x]].data(), 4);
}

}  // namespace pyflame_vision::io
