#include "transforms/color/color_support.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::transforms {
namespace {

graph::Lookup palette_lookup(const std::vector<uint8_t>& palette) {
  graph::LookupTable table{DType::uint8, {}, {}, [] { return "palette"; }};
  table.channels.resize(3);
  for (size_t i = 0; i < std::min<size_t>(palette.size(), 3 * 256); ++i)
    table.channels[i % 3][i / 3] = palette[i];
  return {std::make_shared<const graph::LookupTable>(std::move(table))};
}

void refuse_other_colour_spaces(std::string_view op, const Image& image) {
  if (image.kind == Kind::picture &&
      (image.mode == "YCbCr" || image.mode == "HSV" || image.mode == "LAB"))
    fail(op, "an image of mode ", image.mode, " is not RGB; convert it first");
}

}  // namespace

void require_colours(std::string_view op, const Image& image) {
  if (is_picture_or_file(image) && (image.mode == "P" || image.mode == "PA" || image.mode == "1"))
    fail(op, "an image of mode ", image.mode, " holds no colours; put v2.RGB() before it");
}

int gray_or_rgb(std::string_view op, const Image& image) {
  require_colours(op, image);
  refuse_other_colour_spaces(op, image);
  const int colours = image.channels() - (has_alpha(image) ? 1 : 0);
  if (colours != 1 && colours != 3)
    fail<TypeError>(op, "it takes 1 or 3 channels, but shape ", image.shape(), " has ",
                    image.channels());
  return colours;
}

void clamp_and_cast(graph::Graph& graph, DType dtype) {
  if (dtype == DType::uint8) return graph.append_point(graph::Cast{dtype, true, true});
  // Float32 would round the largest int32 up, out of range.
  const double white = std::min(white_level(dtype), 0x1p31 - 128);
  graph.append_point(graph::Curve{graph::Curve::Function::clamp, 0, white});
  graph.cast(dtype);
}

void restore_alpha(Image& image, graph::Graph original) {
  if (!has_alpha(image)) return;
  const DType dtype = image.dtype();
  const auto keep = [&](graph::Graph& graph, double colours, double alpha) {
    std::vector<double> factors(image.channels(), colours);
    factors.back() = alpha;
    graph.cast(DType::float32);
    graph.append_point(
        graph::Arithmetic{graph::Arithmetic::Operator::multiply, std::move(factors)});
  };
  keep(image.graph, 1, 0);
  keep(original, 0, 1);
  image.graph.append_point(graph::Combine{graph::Combine::Function::add}, std::move(original));
  image.graph.cast(dtype);
}

void select_channels(Image& image, std::vector<int> sources) {
  image.graph.append_point(graph::SelectChannels{std::move(sources)});
  if (image.channels() > 1) image.has_channel_axis = true;
}

void expand_to_rgb(std::string_view op, Image& image) {
  const std::string mode = is_picture_or_file(image) ? image.mode : "";
  if (mode == "YCbCr" || mode == "HSV" || mode == "LAB" ||
      (mode.starts_with('P') && image.palette.empty()))
    fail(op, "an image of mode ", mode,
         " cannot be made RGB here; read it as RGB, or convert it first");
  if (mode == "CMYK") {
    image.graph.append_point(graph::Curve{graph::Curve::Function::invert_from, 0, 255});
    image.graph.append_point(graph::Premultiply{});
  }
  if (image.kind == Kind::picture && image.dtype() != DType::uint8)
    clamp_and_cast(image.graph, DType::uint8);
  if (image.channels() == 1 || (!mode.empty() && image.channels() == 2))
    select_channels(image, {0, 0, 0});
  if (!mode.empty() && image.channels() == 4) select_channels(image, {0, 1, 2});
  if (mode.starts_with('P')) image.graph.append_point(palette_lookup(image.palette));
  if (!mode.empty()) image.mode = "RGB";
}

void through_rgb(std::string_view op, Image& image, const std::function<void()>& work) {
  refuse_other_colour_spaces(op, image);
  if (!is_cmyk(image)) return work();
  expand_to_rgb(op, image);
  work();
  select_channels(image, {0, 1, 2, 2});
  image.graph.append_point(graph::Curve{graph::Curve::Function::invert_from, 0, 255});
  image.graph.append_point(graph::Arithmetic{graph::Arithmetic::Operator::multiply, {1, 1, 1, 0}});
  image.mode = "CMYK";
}

}  // namespace pyflame_vision::transforms
