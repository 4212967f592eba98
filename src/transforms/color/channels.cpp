#include "pyflame_vision/transforms/channels.h"

#include <numeric>

#include "transforms/checks.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {

int shared_channels(std::string_view op, Sample& sample) {
  int shared = 0;
  sample.for_each_image([&](const Image& image) {
    if (shared != 0 && shared != image.channels())
      fail(op, "the sample holds images of ", shared, " and of ", image.channels(), " channels");
    shared = image.channels();
  });
  if (shared != 0) return shared;
  sample.size(op);  // Throws if there are no masks or boxes either.
  return 3;         // So that a replay on a mask draws what the call on an RGB image did.
}

void Grayscale::check() const {
  if (num_output_channels != 0 && num_output_channels != 1 && num_output_channels != 3)
    fail(kName, "num_output_channels is ", num_output_channels, "; it must be 1 or 3");
}

void Grayscale::apply(Sample& sample, const Call& call) const {
  sample.for_each_image([&](Image& image) {
    const int wanted = num_output_channels != 0 ? num_output_channels
                       : image.channels() >= 3  ? 3
                                                : 1;
    if (image.channels() == 1 && call.follows_v1_tensors(image)) return;  // As torchvision's v1.
    const bool has_mode = is_picture_or_file(image);
    if (has_mode && image.mode != "L" && (image.kind == Kind::picture || image.mode != "I;16"))
      expand_to_rgb(kName, image);
    if (gray_or_rgb(kName, image) == 3) {
      const DType dtype = image.dtype();
      const graph::Rule rule = rule_for(image, call);
      image.graph.cast(graph::working_dtype(dtype));
      image.graph.append_point(
          graph::ColorFormula{graph::ColorFormula::Function::gray, rule, 0, !is_floating(dtype)});
      dtype == DType::uint8 ? clamp_and_cast(image.graph, dtype) : image.graph.cast(dtype);
      if (has_mode) image.mode.assign(1, 'L');
    }
    if (wanted == 3) expand_to_rgb(kName, image);
  });
}

void ToRgb::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([](Image& image) { expand_to_rgb("RGB", image); });
}

void OnBackground::check() const {
  for (const int level : colour)
    if (level < 0 || level > 255) fail(kName, "a level is ", level, "; it must be 0 to 255");
}

void OnBackground::apply(Sample& sample, const Call& /*call*/) const {
  using Operator = graph::Arithmetic::Operator;
  sample.for_each_image([&](Image& image) {
    if (image.mode.starts_with('P') || image.mode.ends_with('a'))
      fail(kName, "an image of mode ", image.mode, " may be transparent; make it RGBA first");
    if (!has_alpha(image)) return expand_to_rgb(kName, image);
    image.graph.share();
    Image alpha = image;
    select_channels(alpha, std::vector<int>(3, image.channels() - 1));
    expand_to_rgb(kName, image);
    for (Image* each : {&alpha, &image}) each->graph.cast(DType::float32);
    std::vector<double> levels(colour.begin(), colour.end());
    image.graph.append_point(graph::Arithmetic{Operator::subtract, levels});
    image.graph.append_point(graph::Combine{graph::Combine::Function::multiply},
                             std::move(alpha.graph));
    image.graph.append_point(graph::Arithmetic{Operator::divide, {255}});
    for (double& level : levels) level += 0.5;
    image.graph.append_point(graph::Arithmetic{Operator::add, levels});
    clamp_and_cast(image.graph, DType::uint8);
  });
}

void PermuteChannels::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    std::vector<int> all(image.channels());
    std::iota(all.begin(), all.end(), 0);
    if (!std::is_permutation(all.begin(), all.end(), permutation.begin(), permutation.end()))
      fail("permute_channels", "the ", permutation.size(), " indices are not a permutation of ",
           image.channels(), " channels");
    select_channels(image, permutation);
  });
}

RandomChannelPermutation::Draws RandomChannelPermutation::draw(Sample& sample,
                                                               const Call& call) const {
  return {call.random.permutation(shared_channels(kName, sample))};
}

PermuteChannels RandomChannelPermutation::with(const Draws& draws) const {
  return {{draws.permutation.begin(), draws.permutation.end()}};
}

void MixChannels::check() const {
  if (matrix.empty() || (offset.size() != 1 && offset.size() != matrix.size()))
    fail(kName, "the matrix has ", matrix.size(), " rows and there are ", offset.size(),
         " offsets; give one, or one per row");
  for (const auto& row : matrix) {
    if (row.size() != matrix[0].size())
      fail(kName, "the matrix has rows of ", matrix[0].size(), " and of ", row.size());
    for (const double weight : row) check_finite(kName, "a weight", weight);
  }
  for (const double value : offset) check_finite(kName, "an offset", value);
}

void MixChannels::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    require_colours(kName, image);
    if (std::ssize(matrix[0]) != image.channels())
      fail(kName, "the matrix has ", matrix[0].size(), " columns, but the image has ",
           image.channels(), " channels");
    const DType dtype = image.dtype();
    if (is_picture_or_file(image) && std::ssize(matrix) != image.channels()) {
      if (matrix.size() > 4 || dtype != DType::uint8)
        fail(kName, "no PIL mode holds ", matrix.size(), " channels of ", dtype);
      image.mode = std::array{"L", "LA", "RGB", "RGBA"}[matrix.size() - 1];
    }
    graph::ColorMatrix op;
    for (size_t row = 0; row < matrix.size(); ++row) {
      op.weights.insert(op.weights.end(), matrix[row].begin(), matrix[row].end());
      op.offsets.push_back(offset[row % offset.size()] * white_level(dtype));
    }
    image.graph.cast(graph::working_dtype(dtype));
    image.graph.append_point(std::move(op));
    image.graph.cast(dtype, /*saturate=*/true);
    if (image.channels() > 1) image.has_channel_axis = true;
  });
}

}  // namespace pyflame_vision::transforms
