#include <map>

#include "pyflame_vision/nn/module.h"

namespace pyflame_vision::nn {
namespace {

std::string listed(const char* heading, const std::vector<std::string>& items) {
  constexpr size_t kShown = 12;
  if (items.empty()) return "";
  std::string text = concat("\n  ", heading, ": ");
  for (size_t i = 0; i < std::min(items.size(), kShown); ++i)
    text += (i == 0 ? "" : ", ") + items[i];
  return items.size() > kShown ? concat(text, " and ", items.size() - kShown, " more") : text;
}

}  // namespace

KeyMismatch check_state_dict(const Named<Dims>& expected, const Named<Dims>& given, bool strict) {
  std::map<std::string_view, Dims> unused(given.begin(), given.end());
  KeyMismatch keys;
  std::vector<std::string> misshapen;
  for (const auto& [key, shape] : expected) {
    const auto found = unused.extract(key);
    if (!found && !key.ends_with("num_batches_tracked")) keys.missing.push_back(key);
    if (found && found.mapped() != shape)
      misshapen.push_back(concat(key, " is ", found.mapped(), " but must be ", shape));
  }
  for (const auto& [key, shape] : given)
    if (unused.contains(key)) keys.unexpected.push_back(key);
  const std::string faults =
      listed("wrong shapes", misshapen) +
      (strict ? listed("missing keys", keys.missing) + listed("unexpected keys", keys.unexpected)
              : "");
  if (!faults.empty()) fail("load_state_dict", "the weights do not fit the model:", faults);
  return keys;
}

}  // namespace pyflame_vision::nn
