#include "pyflame_vision/transforms/sample.h"

#include <optional>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::transforms {

Size Sample::size(std::string_view op) {
  std::optional<Size> shared;
  for_each_target([&](const Image& image) {
    if (shared && *shared != image.size())
      fail(op, "the sample holds images of different sizes, ", *shared, " and ", image.size());
    shared = image.size();
  });
  if (!shared) fail<TypeError>(op, "the sample holds no image");
  return *shared;
}

void Sample::move(const Motion& /*motion*/, const Call& /*call*/) {}

std::vector<double> Fill::resolve(std::string_view op, const Image& image) const {
  const auto special = by_kind.find(image.kind);
  std::vector<double> chosen = special == by_kind.end() ? values : special->second;
  if (chosen.size() == 1) chosen.resize(image.channels(), chosen[0]);
  if (std::ssize(chosen) != image.channels())
    fail(op, "the fill has ", chosen.size(), " values, but the image has ", image.channels(),
         " channels");
  if (!is_floating(image.dtype()) && image.dtype() != DType::boolean) {
    // torch lets -1 stand for the largest unsigned value, and users write ignore labels that way.
    const double largest = white_level(image.dtype());
    for (const double value : chosen)
      if (!(value >= -largest - 1 && value < largest + 1))
        fail(op, "the fill ", value, " does not fit in ", image.dtype());
  }
  return chosen;
}

}  // namespace pyflame_vision::transforms
