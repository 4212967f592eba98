#include <limits>

#include "pyflame_vision/transforms/json.h"
#include "transforms/json/base64.h"
#include "transforms/json/format.h"
#include "transforms/json/place.h"

namespace pyflame_vision::transforms {
namespace json {
namespace {

void allow_keys(const Place& place, std::initializer_list<std::string_view> keys) {
  place.allow_only({keys.begin(), keys.size()});
}

template <class T>
T enumerator_named(std::string_view name, const Place& place) {
  static_assert(NamedEnum<T>, "give this enum a stored_name in names.h");
  static_assert(sizeof(T) == 1, "stored enums are one byte wide");
  std::vector<std::string_view> names(256);
  for (size_t i = 0; i < names.size(); ++i) names[i] = stored_name(static_cast<T>(i));
  return static_cast<T>(place.choose(name, names, "value"));
}

class Reader {
 public:
  template <class T>
  T read(const Place& place) {
    if constexpr (std::is_same_v<T, bool>) {
      return place.boolean();
    } else if constexpr (std::is_integral_v<T>) {
      using Range = std::numeric_limits<T>;
      return static_cast<T>(
          place.integer(Range::min(), std::min<uint64_t>(Range::max(), INT64_MAX)));
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(place.real());
    } else if constexpr (std::is_enum_v<T>) {
      return enumerator_named<T>(place.string(), place);
    } else if constexpr (std::is_same_v<T, std::string>) {
      return place.string();
    } else if constexpr (std::is_same_v<T, Tensor>) {
      return read_tensor(place);
    } else if constexpr (std::is_same_v<T, Transform>) {
      return read_transform(place);
    } else if constexpr (Optional<T>) {
      return place.is_null() ? T() : T(read<typename T::value_type>(place));
    } else if constexpr (Two<T>) {
      const auto [first, second] = read<decltype(T().both())>(place);
      return {first, second};
    } else if constexpr (Record<T>) {
      return read_record<T>(place);
    } else if constexpr (Mapping<T>) {
      return read_mapping<T>(place);
    } else {
      return read_items<T>(place);
    }
  }

 private:
  // A step's missing argument keeps its default, so files outlive the addition of one.
  template <class T>
  T read_record(const Place& place) {
    std::vector<std::string_view> names;
    for_each_member<T>([&](auto member) { names.emplace_back(member.name); });
    place.allow_only(names);
    T record{};
    for_each_member<T>([&]<class Member>(Member member) {
      if (!Step<T> || place.has(member.name))
        record.*member.member = read<typename Member::Type>(place.member(member.name));
    });
    return record;
  }

  template <class T>
  T read_mapping(const Place& place) {
    T mapping;
    for (const std::string& key : place.keys()) {
      auto value = read<typename T::mapped_type>(place.member(key));
      if constexpr (std::is_enum_v<typename T::key_type>)
        mapping.emplace(enumerator_named<typename T::key_type>(key, place), std::move(value));
      else
        mapping.emplace(key, std::move(value));
    }
    return mapping;
  }

  template <class T>
  T read_items(const Place& place) {
    using Item = typename T::value_type;
    const size_t length = place.length();
    T items{};
    if constexpr (requires { items.reserve(length); }) {
      for (size_t i = 0; i < length; ++i) items.push_back(read<Item>(place.item(i)));
    } else {
      if (length != items.size()) place.refuse("expected ", items.size(), " values, got ", length);
      for (size_t i = 0; i < length; ++i) items[i] = read<Item>(place.item(i));
    }
    return items;
  }

  // The text must hold every byte, so a small file cannot ask for much memory.
  Tensor read_tensor(const Place& place) {
    allow_keys(place, {"dtype", "shape", "base64"});
    const auto dtype = read<DType>(place.member("dtype"));
    const Place sides = place.member("shape");
    if (sides.length() > Dims::kMaxRank)
      sides.refuse("a tensor has at most ", Dims::kMaxRank, " axes");
    Dims shape;
    for (size_t i = 0; i < sides.length(); ++i)
      shape.push_back(sides.item(i).integer(0, INT32_MAX));
    const std::string_view text = place.member("base64").string();
    const size_t bytes = Dims{shape.product(), size_of(dtype)}.product();
    if (base64_length(bytes) != text.size())
      place.refuse(text.size(), " letters of base64 do not hold a tensor of ", shape, ' ', dtype);
    Tensor tensor = Tensor::empty(shape, dtype);
    if (!from_base64(text, {tensor.bytes(), bytes})) place.refuse("the data is not base64");
    return tensor;
  }

  template <class T>
  Transform read_step(const Place& place) {
    const auto api = read<Api>(place.member("api"));
    T step = read<T>(place.member("args"));
    try {
      return Transform(std::move(step), api);
    } catch (const Error& error) {
      place.refuse(error.what());
    }
  }

  Transform read_transform(const Place& place) {
    if (++depth_ > kDeepest) fail("from_json", "steps are nested more than ", kDeepest, " deep");
    allow_keys(place, {"step", "api", "args"});
    const std::string_view name = place.member("step").string();
    Transform (*read_named)(Reader&, const Place&) = nullptr;
    find_step([&]<class T>(std::type_identity<T>) {
      if (name == T::kName)
        read_named = [](Reader& reader, const Place& at) { return reader.read_step<T>(at); };
      return read_named != nullptr;
    });
    if (read_named == nullptr)
      place.refuse("unknown step ", Place::excerpt(name), "; a later release may have written it");
    Transform transform = read_named(*this, place);
    --depth_;
    return transform;
  }

  int depth_ = 0;
};

Transform read_document(const Place& root) {
  if (const Place format = root.member("format"); format.string() != kFormat)
    format.refuse("expected \"", kFormat, "\", got ", Place::excerpt(format.string()));
  if (const int64_t version = root.member("version").integer(INT64_MIN, INT64_MAX);
      version != kVersion)
    fail("from_json", "the text has version ", version, "; this release reads version ", kVersion);
  allow_keys(root, {"format", "version", "transform"});
  return Reader().read<Transform>(root.member("transform"));
}

}  // namespace
}  // namespace json

Transform from_json(std::string_view text) {
  Transform result = Compose{};
  json::Place::parse(text, [&](const json::Place& root) { result = json::read_document(root); });
  return result;
}

}  // namespace pyflame_vision::transforms
