#include <charconv>
#include <cmath>
#include <ranges>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/transforms/json.h"
#include "transforms/json/base64.h"
#include "transforms/json/format.h"

namespace pyflame_vision::transforms {
namespace json {
namespace {

/// Writes one step to a line, so that files compare well. For people, it drops the quotes on keys
/// and the contents of tensors.
class Writer {
 public:
  explicit Writer(bool for_people) : for_people_(for_people) {}

  std::string text() && { return std::move(text_); }

  void write(const Transform& transform) {
    if (++depth_ > kDeepest) fail("to_json", "steps are nested more than ", kDeepest, " deep");
    const bool known = find_step([&]<class T>(std::type_identity<T>) {
      const T* step = transform.as<T>();
      if (step != nullptr) write_step(*step, transform.api());
      return step != nullptr;
    });
    if (!known)
      fail<TypeError>("to_json", "the step ", transform.name(),
                      " is not one of the library's, so it cannot be stored");
    --depth_;
  }

 private:
  template <class T>
  void write_step(const T& step, Api api) {
    if (for_people_) {
      text_.append(T::kName).append("(");
      write_members(step, "=");
      text_ += ')';
      return;
    }
    text_ += concat('\n', std::string(size_t{2} * depth_, ' '), R"({"step": ")", T::kName,
                    R"(", "api": ")", stored_name(api), R"(", "args": )");
    write(step);
    text_ += '}';
  }

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      text_ += value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      text_ += std::to_string(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      write_real(value);
    } else if constexpr (std::is_enum_v<T>) {
      static_assert(NamedEnum<T>, "give this enum a stored_name in names.h");
      if (stored_name(value).empty())
        fail("to_json", "a step holds ", static_cast<int>(value), ", which its enum does not name");
      write_string(stored_name(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      write_string(value);
    } else if constexpr (Optional<T>) {
      if (value) return write(*value);
      text_ += "null";
    } else if constexpr (Two<T>) {
      write_items(value.both());
    } else if constexpr (Record<T>) {
      text_ += '{';
      write_members(value, ": ");
      text_ += '}';
    } else {
      static_assert(std::ranges::range<T>, "give this struct fields(), or members_of in names.h");
      write_items(value);
    }
  }

  template <class T>
  void write_members(const T& record, const char* link) {
    const char* comma = "";
    for_each_member<T>([&](auto member) {
      const char* quote = for_people_ ? "" : "\"";
      text_ += concat(std::exchange(comma, ", "), quote, member.name, quote, link);
      write(record.*member.member);
    });
  }

  template <class T>
  void write_items(const T& items) {
    text_ += Mapping<T> ? '{' : '[';
    const char* comma = "";
    for (const auto& item : items) {
      constexpr bool kIsStep = std::is_same_v<decltype(item), const Transform&>;
      text_ += std::exchange(comma, kIsStep && !for_people_ ? "," : ", ");
      if constexpr (Mapping<T>) {
        static_assert(!std::is_arithmetic_v<typename T::key_type>, "keys are enums or strings");
        write(item.first);
        text_ += ": ";
        write(item.second);
      } else {
        write(item);
      }
    }
    text_ += Mapping<T> ? '}' : ']';
  }

  void write(const Tensor& tensor) {
    if (for_people_) {
      text_ += concat("Tensor(", tensor.shape(), ", ", tensor.dtype(), ')');
      return;
    }
    const Tensor dense = tensor.clone();
    text_ += concat(R"({"dtype": ")", stored_name(dense.dtype()), R"(", "shape": )");
    write_items(dense.shape());
    text_.append(R"(, "base64": ")").append(to_base64({dense.begin(), dense.end()})).append("\"}");
  }

  void write_real(double value) {
    if (std::isnan(value)) return write_string("nan");
    if (std::isinf(value)) return write_string(value > 0 ? "inf" : "-inf");
    std::array<char, 32> buffer{};
    const std::string_view shortest(
        buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr);
    text_ += shortest;
    if (shortest.find_first_of(".e") == std::string_view::npos) text_ += ".0";
  }

  void write_string(std::string_view value) {
    constexpr std::string_view kHex = "0123456789abcdef";
    text_ += '"';
    for (const char letter : value) {
      if (static_cast<uint8_t>(letter) < ' ' || letter == '"' || letter == '\\')
        text_ += concat("\\u00", kHex[letter / 16], kHex[letter % 16]);
      else
        text_ += letter;
    }
    text_ += '"';
  }

  bool for_people_;
  int depth_ = 0;
  std::string text_;
};

std::string written(const Transform& transform, bool for_people) {
  Writer writer(for_people);
  writer.write(transform);
  return std::move(writer).text();
}

}  // namespace
}  // namespace json

std::string to_json(const Transform& transform) {
  return concat(R"({"format": ")", json::kFormat, R"(", "version": )", json::kVersion,
                R"(, "transform":)", json::written(transform, false), "}\n");
}

std::string describe_step(const Transform& transform) { return json::written(transform, true); }

}  // namespace pyflame_vision::transforms
