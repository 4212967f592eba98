// The length of a JSON header, the header, then the tensors' bytes with no gaps.

#include <cstring>
#include <nlohmann/json.hpp>

#include "models/weights/formats.h"

namespace pyflame_vision::models {
namespace {

// In the order of DType.
constexpr std::array<std::string_view, 11> kSafetensorsTypes = {
    "BOOL", "U8", "I8", "U16", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"};
constexpr int64_t kLongestHeader = 100'000'000;  // The format's own bound.
constexpr const char* kMetadataKey = "__metadata__";

struct HeaderEntry {
  std::string key;
  DType dtype;
  Dims shape;
  int64_t begin;
  int64_t end;
};

HeaderEntry read_header_entry(const WeightSource& source, const std::string& key,
                              const nlohmann::json& entry) {
  const std::string what = "tensor " + in_quotes(key);
  const auto sizes = [&](const char* field) {
    const auto list = entry.find(field);
    if (list == entry.end() || !list->is_array() || list->size() > Dims::kMaxRank)
      source.refuse(what, " needs a list of at most ", Dims::kMaxRank, " sizes as its ", field);
    Dims values;
    for (const nlohmann::json& value : *list) {
      if (!value.is_number_unsigned() || value.get<int64_t>() < 0)
        source.refuse(what, " has something other than a size in its ", field);
      values.push_back(value.get<int64_t>());
    }
    return values;
  };
  const auto type = entry.find("dtype");
  if (type == entry.end() || !type->is_string()) source.refuse(what, " has no dtype");
  const auto& type_name = type->get_ref<const std::string&>();
  const auto* known = std::ranges::find(kSafetensorsTypes, type_name);
  if (known == kSafetensorsTypes.end())
    source.refuse(what, " has the unsupported dtype ", in_quotes(type_name));
  const auto dtype = static_cast<DType>(known - kSafetensorsTypes.begin());
  const Dims shape = sizes("shape"), range = sizes("data_offsets");
  const int64_t bytes = source.checked_bytes(shape, dtype, what);
  if (range.size() != 2 || range[1] - range[0] != bytes)
    source.refuse(what, " is ", shape, ' ', dtype, ", which takes ", bytes,
                  " bytes, but its data_offsets are ", range);
  return {key, dtype, shape, range[0], range[1]};
}

}  // namespace

nn::StateDict read_safetensors(const WeightSource& source) {
  const int64_t length = little_endian(source.text(0, 8, "the header"));
  if (length > kLongestHeader)
    source.refuse("it is damaged: its header claims ", length, " bytes, over ", kLongestHeader);
  const auto header = nlohmann::json::parse(source.text(8, length, "the header"), nullptr, false);
  if (!header.is_object()) source.refuse("it is damaged: its header is not valid JSON");

  std::vector<HeaderEntry> entries;
  for (auto item = header.begin(); item != header.end(); ++item)
    if (item.key() != kMetadataKey) entries.push_back(read_header_entry(source, item.key(), *item));
  std::ranges::stable_sort(entries, {},
                           [](const HeaderEntry& e) { return std::pair(e.begin, e.end); });

  const int64_t start = 8 + length;
  int64_t reached = 0;
  for (const HeaderEntry& entry : entries) {
    const std::string what = "tensor " + in_quotes(entry.key);
    if (entry.begin != reached)
      source.refuse("it is damaged: ", what, " starts at ", entry.begin, ", not at ", reached,
                    " where the one before it ends");
    source.require(start + entry.begin, entry.end - entry.begin, what);
    reached = entry.end;
  }
  if (start + reached != source.size())
    source.refuse("it is damaged: ", source.size() - start - reached, " bytes follow its tensors");
  source.checked_bytes({reached}, DType::uint8, "its tensors");

  nn::StateDict state;
  for (const auto& [key, dtype, shape, begin, end] : entries) {
    const Tensor block = source.block(start + begin, end - begin, "tensor " + in_quotes(key));
    state.emplace_back(key, Tensor(block.bytes(), dtype, shape, Tensor::contiguous_strides(shape),
                                   block.owner(), true));
  }
  return state;
}

Tensor encode_safetensors(const nn::StateDict& state, const std::string& path) {
  // Wider elements first keeps every tensor aligned for readers that map the file.
  nn::StateDict sorted = state;
  std::ranges::stable_sort(sorted, {},
                           [](const auto& item) { return -size_of(item.second.dtype()); });
  nlohmann::json header;
  header[kMetadataKey]["format"] = "pt";  // transformers asks for it.
  int64_t total = 0;
  for (const auto& [key, tensor] : sorted) {
    if (header.contains(key))
      fail("write_weights", path, ": the key ", in_quotes(key), " is repeated or reserved");
    const int64_t begin = total;
    if (__builtin_add_overflow(total, Dims{tensor.numel(), size_of(tensor.dtype())}.product(),
                               &total) ||
        total > INT64_MAX / 2)
      fail("write_weights", path, ": tensor ", in_quotes(key), " is too large: ", tensor.shape());
    nlohmann::json& entry = header[key];
    entry["dtype"] = kSafetensorsTypes[static_cast<int>(tensor.dtype())];
    entry["shape"] = std::vector<int64_t>(tensor.shape().begin(), tensor.shape().end());
    entry["data_offsets"] = std::vector<int64_t>{begin, total};
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const nlohmann::json::type_error&) {
    fail("write_weights", path, ": a key is not valid UTF-8");
  }
  text.append(-text.size() % 8, ' ');

  const int64_t length = std::ssize(text);
  Tensor file = Tensor::empty({8 + length + total}, DType::uint8);
  std::memcpy(file.bytes(), &length, 8);
  std::memcpy(file.bytes() + 8, text.data(), length);
  std::byte* to = file.bytes() + 8 + length;
  for (const auto& [key, tensor] : sorted) {
    const Tensor dense = tensor.is_contiguous() ? tensor : tensor.clone();
    to = std::copy_n(dense.bytes(), dense.numel() * size_of(dense.dtype()), to);
  }
  return file;
}

}  // namespace pyflame_vision::models
