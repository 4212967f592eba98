#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::transforms::json {

/// A value in a parsed text, and the way to it. Each accessor throws, naming that way, if the value
/// is of another type.
class Place {
 public:
  /// Parses `text` and passes its root to `read`.
  static void parse(std::string_view text, const std::function<void(const Place&)>& read);

  bool is_null() const;
  bool boolean() const;
  int64_t integer(int64_t lowest, int64_t highest) const;
  /// A number, or "inf", "-inf" or "nan".
  double real() const;
  const std::string& string() const;

  size_t length() const;
  Place item(size_t index) const;

  std::vector<std::string> keys() const;
  bool has(std::string_view key) const;
  Place member(std::string_view key) const;
  void allow_only(std::span<const std::string_view> known) const;

  /// The position of `name` among `names`, whose empty entries match nothing.
  size_t choose(std::string_view name, std::span<const std::string_view> names,
                std::string_view what) const;

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("from_json", path_.empty() ? "the top level" : path_, ": ", parts...);
  }

  /// Enough of a stranger's text to recognise it, in ASCII.
  static std::string excerpt(std::string_view text);

 private:
  Place(const nlohmann::json& value, std::string path) : value_(&value), path_(std::move(path)) {}
  void expect(bool satisfied, std::string_view wanted) const;

  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace pyflame_vision::transforms::json
