#include <array>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/color_space.h"
#include "pyflame_vision/transforms/pipe.h"

namespace pyflame_vision::transforms {
namespace {

struct PixelFormat {
  std::string_view name;
  ColorSpace space;
  bool has_alpha = false;

  int channels() const { return channel_count(space) + (has_alpha ? 1 : 0); }
};

constexpr std::array<PixelFormat, 6> kPixelFormats = {{{"RGB", ColorSpace::rgb},
                                                       {"BGR", ColorSpace::bgr},
                                                       {"RGBA", ColorSpace::rgb, true},
                                                       {"BGRA", ColorSpace::bgr, true},
                                                       {"GRAY", ColorSpace::gray},
                                                       {"HSV", ColorSpace::hsv}}};

std::pair<PixelFormat, PixelFormat> formats_of(std::string_view code) {
  constexpr std::string_view kPrefix = "COLOR_";
  const std::string_view bare = code.substr(code.starts_with(kPrefix) ? kPrefix.size() : 0);
  for (const PixelFormat& from : kPixelFormats)
    for (const PixelFormat& to : kPixelFormats)
      if (bare == std::string(from.name).append("2").append(to.name)) return {from, to};
  fail("cvt_color", "'", code, "' is not a code such as 'BGR2RGB', between two of RGB, BGR, RGBA, ",
       "BGRA, GRAY and HSV");
}

void add_opaque_alpha(graph::Graph& graph) {
  using graph::Arithmetic;
  const double opaque = white_level(graph.spec().dtype);
  graph.append_point(graph::SelectChannels{{0, 1, 2, 0}});
  graph.append_point(Arithmetic{Arithmetic::Operator::multiply, {1, 1, 1, 0}});
  graph.append_point(Arithmetic{Arithmetic::Operator::add, {0, 0, 0, opaque}});
}

}  // namespace

Pipe Pipe::cvt_color(std::string_view code) const {
  const auto [from, to] = formats_of(code);
  const Transform convert = ConvertColor{from.space, to.space};
  Pipe next = *this;
  for (Image& image : next.images_) {
    image = without_patch_store(std::move(image));
    if (image.channels() != from.channels())
      fail("cvt_color", from.name, " has ", from.channels(), " channels, but the image has ",
           image.channels());
    if (from.has_alpha && to.has_alpha) {
      if (from.space != to.space) image.graph.append_point(graph::SelectChannels{{2, 1, 0, 3}});
      continue;
    }
    if (from.has_alpha) image.graph.append_point(graph::SelectChannels{{0, 1, 2}});
    image = convert(std::move(image));
    if (to.has_alpha) add_opaque_alpha(image.graph);
  }
  return next;
}

}  // namespace pyflame_vision::transforms
