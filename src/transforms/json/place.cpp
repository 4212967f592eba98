#include "transforms/json/place.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::transforms::json {
namespace {

using Document = nlohmann::json;

std::string printable(std::string_view text, size_t longest) {
  std::string shown(text.substr(0, longest));
  std::replace_if(
      shown.begin(), shown.end(), [](uint8_t letter) { return letter < ' ' || letter > '~'; }, '?');
  return text.size() > longest ? shown + "..." : shown;
}

/// Walks a text before any of it is kept, to refuse what the parser would let through.
class Screen final : public nlohmann::json_sax<Document> {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& name) override {
    open_.back().push_back(name);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Document::exception& error) override {
    const std::string_view cause = error.what();
    fail("from_json", "the text is not JSON: ", printable(cause.substr(cause.find(' ') + 1), 200));
  }

 private:
  bool enter() {
    constexpr size_t kDeepestValue = 256;
    if (open_.size() == kDeepestValue)
      fail("from_json", "values are nested more than ", kDeepestValue, " deep");
    open_.emplace_back();
    return true;
  }

  bool leave() {
    std::vector<std::string>& keys = open_.back();
    std::sort(keys.begin(), keys.end());
    if (const auto twice = std::adjacent_find(keys.begin(), keys.end()); twice != keys.end())
      fail("from_json", "an object has the key ", Place::excerpt(*twice), " twice");
    open_.pop_back();
    return true;
  }

  /// The keys of each object that has not ended.
  std::vector<std::vector<std::string>> open_;
};

}  // namespace

void Place::parse(std::string_view text, const std::function<void(const Place&)>& read) {
  limits().max_file_size.check("from_json", "the text's size", std::ssize(text));
  // The parser takes a NUL for the end of the text.
  if (const size_t at = text.find('\0'); at != std::string_view::npos)
    fail("from_json", "the text is not JSON: byte ", at, " is NUL");
  Screen screen;
  Document::sax_parse(text, &screen);
  const Document root = Document::parse(text);
  read(Place(root, ""));
}

std::string Place::excerpt(std::string_view text) { return concat('"', printable(text, 40), '"'); }

void Place::expect(bool satisfied, std::string_view wanted) const {
  if (satisfied) return;
  if (value_->is_structured()) refuse("expected ", wanted, ", got an ", value_->type_name());
  refuse("expected ", wanted, ", got ",
         value_->is_string() ? excerpt(value_->get_ref<const std::string&>()) : value_->dump());
}

bool Place::is_null() const { return value_->is_null(); }

bool Place::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

int64_t Place::integer(int64_t lowest, int64_t highest) const {
  expect(value_->is_number_integer(), "a whole number");
  const auto value = value_->get<int64_t>();
  const bool wrapped = value_->is_number_unsigned() && value < 0;
  if (wrapped || value < lowest || value > highest)
    refuse(value_->dump(), " is out of range, which is ", lowest, " to ", highest);
  return value;
}

double Place::real() const {
  if (*value_ == "inf") return INFINITY;
  if (*value_ == "-inf") return -INFINITY;
  if (*value_ == "nan") return NAN;
  expect(value_->is_number(), "a number");
  return value_->get<double>();
}

const std::string& Place::string() const {
  expect(value_->is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

size_t Place::length() const {
  expect(value_->is_array(), "an array");
  return value_->size();
}

Place Place::item(size_t index) const {
  return {value_->at(index), path_ + '[' + std::to_string(index) + ']'};
}

std::vector<std::string> Place::keys() const {
  expect(value_->is_object(), "an object");
  std::vector<std::string> names;
  for (auto entry = value_->begin(); entry != value_->end(); ++entry) names.push_back(entry.key());
  return names;
}

bool Place::has(std::string_view key) const {
  expect(value_->is_object(), "an object");
  return value_->contains(std::string(key));
}

Place Place::member(std::string_view key) const {
  if (!has(key)) refuse("the field ", excerpt(key), " is missing");
  return {value_->at(std::string(key)),
          concat(path_, path_.empty() ? "" : ".", printable(key, 40))};
}

void Place::allow_only(std::span<const std::string_view> known) const {
  for (const std::string& key : keys()) choose(key, known, "field");
}

size_t Place::choose(std::string_view name, std::span<const std::string_view> names,
                     std::string_view what) const {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found != names.end() && !name.empty()) return found - names.begin();
  std::string listed;
  for (const std::string_view known : names)
    if (!known.empty()) listed.append(listed.empty() ? "" : ", ").append(known);
  refuse("unknown ", what, ' ', excerpt(name), "; expected ",
         listed.empty() ? "none" : "one of " + listed);
}

}  // namespace pyflame_vision::transforms::json
