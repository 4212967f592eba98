#include "pyflame_vision/transforms/convert.h"

#include "pyflame_vision/core/error.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

using graph::Arithmetic;
using Operator = Arithmetic::Operator;

void become(Image& image, Kind kind) {
  image.kind = kind;
  image.has_channel_axis = true;
}

// v1 refuses what v2 passes through.
void refuse_in_v1(const Call& call, const char* op, const char* wanted, const Image& image) {
  if (call.api == Api::v1)
    fail<TypeError>(op, "it takes ", wanted, ", got a ", name_of(image.kind));
}

void keep_values_as(Image& image, Kind kind) {
  if (image.kind == Kind::picture && image.mode == "1") image.graph.cast(DType::boolean);
  become(image, kind);
}

std::vector<std::string_view> modes_for(const Image& image) {
  const DType dtype = image.dtype();
  if (image.channels() == 1) {
    if (dtype == DType::int16 || dtype == DType::uint16) return {"I;16"};
    if (dtype == DType::int32) return {"I"};
    if (dtype == DType::float32) return {"F"};
  }
  if (dtype != DType::uint8)
    fail<TypeError>(ToPILImage::kName, "no PIL mode holds ", image.channels(), " channels of ",
                    dtype);
  if (image.channels() == 1) return {"L"};
  if (image.channels() == 2) return {"LA"};
  if (image.channels() == 3) return {"RGB", "YCbCr", "HSV"};
  return {"RGBA", "CMYK", "RGBX"};
}

void to_picture(Image& image, const std::optional<std::string>& mode) {
  if (!image.graph.batch_shape().empty())
    fail(ToPILImage::kName, "it takes one image, got shape ", image.shape());
  if (image.channels() > 4)
    fail(ToPILImage::kName, "a PIL image has at most 4 channels, but shape ", image.shape(),
         " has ", image.channels());
  if (is_floating(image.dtype()) && mode != "F") {
    image.graph.append_point(Arithmetic{Operator::multiply, {255}});
    image.graph.cast(DType::uint8);
  }
  const auto modes = modes_for(image);
  if (mode && std::find(modes.begin(), modes.end(), *mode) == modes.end())
    fail(ToPILImage::kName, "mode '", *mode, "' does not fit ", image.spec(), "; '", modes[0],
         "' would");
  if (image.dtype() == DType::int16) image.graph.cast(DType::uint16);
  image.mode = mode ? *mode : modes[0];
  become(image, Kind::picture);
}

std::optional<DType> dtype_for(const ToDtype& step, Kind kind) {
  const bool holds_colours = kind != Kind::mask && kind != Kind::boxes && kind != Kind::points;
  if (step.dtype) return holds_colours ? step.dtype : std::nullopt;
  const auto entry = step.by_kind.find(kind);
  if (entry == step.by_kind.end())
    fail(ToDtype::kName, "no dtype is given for a ", name_of(kind),
         "; add \"others\": None to leave it alone");
  return entry->second;
}

}  // namespace

void ToTensor::apply(Sample& sample, const Call& call) const {
  for (Image& image : sample.images) {
    if (!is_picture_or_file(image) && image.kind != Kind::array) {
      refuse_in_v1(call, kName, "a PIL image, a NumPy array or an opened file", image);
      continue;
    }
    if (image.dtype() == DType::uint8) rescale(image, DType::float32, Api::v1);
    if (image.kind == Kind::picture && image.dtype() == DType::uint16)
      image.graph.cast(DType::int16);
    become(image, Kind::tensor);
  }
}

void PILToTensor::apply(Sample& sample, const Call& call) const {
  for (Image& image : sample.images) {
    if (is_picture_or_file(image))
      keep_values_as(image, Kind::tensor);
    else
      refuse_in_v1(call, kName, "a PIL image or an opened file", image);
  }
}

void ToImage::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([](Image& image) {
    if (image.kind != Kind::video) keep_values_as(image, Kind::image);
  });
  for (Image& image : sample.images)
    if (image.kind == Kind::array) become(image, Kind::image);
}

void ToPILImage::apply(Sample& sample, const Call& call) const {
  sample.for_each_image([&](Image& image) {
    if (image.kind == Kind::picture)
      return refuse_in_v1(call, kName, "a tensor or a NumPy array", image);
    if (image.kind != Kind::video) to_picture(image, mode);
  });
}

void ToDtype::apply(Sample& sample, const Call& call) const {
  const auto cast = [&](Coordinates& coordinates, Kind kind) {
    if (const auto target = dtype_for(*this, kind)) coordinates.cast(*target);
  };
  sample.for_each_boxes([&](Boxes& boxes) { cast(boxes.coordinates, Kind::boxes); });
  sample.for_each_points([&](KeyPoints& points) { cast(points.coordinates, Kind::points); });
  sample.for_each_target([&](Image& image) {
    if (image.kind == Kind::picture) return refuse_in_v1(call, kName, "a tensor", image);
    const std::optional<DType> target = dtype_for(*this, image.kind);
    if (!target) return;
    if (scale && image.kind != Kind::mask) rescale(image, *target, call.api);
    image.graph.cast(*target);
    if (image.kind == Kind::file) image.kind = Kind::tensor;
  });
}

void rescale(Image& image, DType dtype, Api api) {
  const DType from = image.dtype();
  const auto combine = [&](Operator op, double constant) {
    image.graph.append_point(Arithmetic{op, {constant}});
  };
  if (from == dtype || (is_floating(from) && is_floating(dtype))) return image.graph.cast(dtype);
  if (is_floating(from)) {
    if (size_of(dtype) >= std::max(size_of(from), 4))
      fail("to_dtype", from, " has too few digits to be scaled to ", dtype);
    combine(Operator::multiply, white_level(dtype) + 1 - 1e-3);
    return image.graph.cast(dtype);
  }
  if (is_floating(dtype)) {
    image.graph.cast(dtype);
    if (api == Api::v1) return combine(Operator::divide, white_level(from));
    return combine(Operator::multiply, 1 / white_level(from));
  }
  const double growth = (white_level(dtype) + 1) / (white_level(from) + 1);
  if (growth < 1) combine(Operator::divide, 1 / growth);
  image.graph.cast(dtype);
  if (growth > 1) combine(Operator::multiply, growth);
}

}  // namespace pyflame_vision::transforms
