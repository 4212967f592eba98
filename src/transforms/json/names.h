#pragma once

// What enumerators and the members of small structs are called in stored files. A name never
// changes once it is released. A step whose field has a type that is missing here does not compile.

#include <string_view>
#include <tuple>
#include <type_traits>

#include "pyflame_vision/transforms.h"

namespace pyflame_vision::transforms::json {

// Nor does a table that lacks an enumerator. Each gives "" for a number that is not one.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch"
#define PYFLAME_VISION_NAMED(enumerator) \
  case decltype(value)::enumerator: return #enumerator

constexpr std::string_view stored_name(Api value) {
  switch (value) {
    PYFLAME_VISION_NAMED(v1);
    PYFLAME_VISION_NAMED(v2);
  }
  return {};
}

constexpr std::string_view stored_name(AutoAugmentPolicy value) {
  switch (value) {
    PYFLAME_VISION_NAMED(imagenet);
    PYFLAME_VISION_NAMED(cifar10);
    PYFLAME_VISION_NAMED(svhn);
  }
  return {};
}

constexpr std::string_view stored_name(BoxFormat value) {
  switch (value) {
    PYFLAME_VISION_NAMED(xyxy);
    PYFLAME_VISION_NAMED(xywh);
    PYFLAME_VISION_NAMED(cxcywh);
    PYFLAME_VISION_NAMED(xywhr);
    PYFLAME_VISION_NAMED(cxcywhr);
    PYFLAME_VISION_NAMED(xyxyxyxy);
  }
  return {};
}

constexpr std::string_view stored_name(Clamping value) {
  switch (value) {
    PYFLAME_VISION_NAMED(none);
    PYFLAME_VISION_NAMED(soft);
    PYFLAME_VISION_NAMED(hard);
  }
  return {};
}

constexpr std::string_view stored_name(ColorSpace value) {
  switch (value) {
    PYFLAME_VISION_NAMED(rgb);
    PYFLAME_VISION_NAMED(bgr);
    PYFLAME_VISION_NAMED(gray);
    PYFLAME_VISION_NAMED(hsv);
  }
  return {};
}

constexpr std::string_view stored_name(DType value) {
  switch (value) {
    case DType::boolean:
      return "bool";
      PYFLAME_VISION_NAMED(uint8);
      PYFLAME_VISION_NAMED(int8);
      PYFLAME_VISION_NAMED(uint16);
      PYFLAME_VISION_NAMED(int16);
      PYFLAME_VISION_NAMED(int32);
      PYFLAME_VISION_NAMED(int64);
      PYFLAME_VISION_NAMED(float16);
      PYFLAME_VISION_NAMED(bfloat16);
      PYFLAME_VISION_NAMED(float32);
      PYFLAME_VISION_NAMED(float64);
  }
  return {};
}

constexpr std::string_view stored_name(InterpolationMode value) {
  switch (value) {
    PYFLAME_VISION_NAMED(nearest);
    PYFLAME_VISION_NAMED(nearest_exact);
    PYFLAME_VISION_NAMED(bilinear);
    PYFLAME_VISION_NAMED(bicubic);
    PYFLAME_VISION_NAMED(box);
    PYFLAME_VISION_NAMED(hamming);
    PYFLAME_VISION_NAMED(lanczos);
  }
  return {};
}

constexpr std::string_view stored_name(Kind value) {
  switch (value) {
    PYFLAME_VISION_NAMED(tensor);
    PYFLAME_VISION_NAMED(array);
    PYFLAME_VISION_NAMED(picture);
    PYFLAME_VISION_NAMED(file);
    PYFLAME_VISION_NAMED(image);
    PYFLAME_VISION_NAMED(video);
    PYFLAME_VISION_NAMED(mask);
    PYFLAME_VISION_NAMED(boxes);
    PYFLAME_VISION_NAMED(points);
  }
  return {};
}

constexpr std::string_view stored_name(PaddingMode value) {
  switch (value) {
    PYFLAME_VISION_NAMED(constant);
    PYFLAME_VISION_NAMED(edge);
    PYFLAME_VISION_NAMED(reflect);
    PYFLAME_VISION_NAMED(symmetric);
  }
  return {};
}

constexpr std::string_view stored_name(Quality value) {
  switch (value) {
    PYFLAME_VISION_NAMED(brightness);
    PYFLAME_VISION_NAMED(contrast);
    PYFLAME_VISION_NAMED(saturation);
    PYFLAME_VISION_NAMED(hue);
    PYFLAME_VISION_NAMED(sharpness);
  }
  return {};
}

#undef PYFLAME_VISION_NAMED
#pragma GCC diagnostic pop

constexpr auto members_of(std::type_identity<Size> /*type*/) {
  return std::tuple{field("height", &Size::height), field("width", &Size::width)};
}

constexpr auto members_of(std::type_identity<Rect> /*type*/) {
  return std::tuple{field("top", &Rect::top), field("left", &Rect::left),
                    field("height", &Rect::height), field("width", &Rect::width)};
}

constexpr auto members_of(std::type_identity<Padding> /*type*/) {
  return std::tuple{field("left", &Padding::left), field("top", &Padding::top),
                    field("right", &Padding::right), field("bottom", &Padding::bottom)};
}

constexpr auto members_of(std::type_identity<Fill> /*type*/) {
  return std::tuple{field("values", &Fill::values), field("by_kind", &Fill::by_kind)};
}

/// Steps, and any other struct with `fields()`.
template <class T>
requires requires { T::fields(); }
constexpr auto members_of(std::type_identity<T> /*type*/) { return T::fields(); }

}  // namespace pyflame_vision::transforms::json
