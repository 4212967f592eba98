#include "models/weights/checkpoint.h"

#include <optional>
#include <set>

namespace pyflame_vision::models {
namespace {

using PickledKind = Pickled::Kind;

// Keys are copied, and a pickle can repeat a long one for a few bytes.
constexpr size_t kLongestKey = 1024;

struct StorageType {
  std::string_view name;
  int element_size;
  std::optional<DType> dtype = {};
};

constexpr StorageType kStorageTypes[] = {
    {"FloatStorage", 4, DType::float32},
    {"HalfStorage", 2, DType::float16},
    {"BFloat16Storage", 2, DType::bfloat16},
    {"DoubleStorage", 8, DType::float64},
    {"LongStorage", 8, DType::int64},
    {"IntStorage", 4, DType::int32},
    {"ShortStorage", 2, DType::int16},
    {"CharStorage", 1, DType::int8},
    {"ByteStorage", 1, DType::uint8},
    {"BoolStorage", 1, DType::boolean},
    {"UntypedStorage", 1},
    {"ComplexFloatStorage", 8},
    {"ComplexDoubleStorage", 16},
};

StorageType storage_type(std::string_view name) {
  for (const StorageType& type : kStorageTypes)
    if (name.starts_with("torch.") && name.substr(name.rfind('.') + 1) == type.name) return type;
  return {name, 0};
}

std::string_view callee_of(const Pickled& value) {
  return value.kind == PickledKind::call ? std::string_view(value.items[0]->text) : "";
}

// Sparse, quantized and other tensors count too, so that they are refused and not skipped.
bool is_stored_tensor(const Pickled& value) {
  return callee_of(value).starts_with("torch.") &&
         callee_of(value).find("._rebuild_") != std::string_view::npos;
}

bool is_dotted(std::string_view key) {
  return key.substr(0, kLongestKey).find('.') != std::string_view::npos;
}

bool holds_tensors(const Pickled& value) {
  for (size_t i = 1; value.kind == PickledKind::dict && i < value.items.size(); i += 2)
    if (is_stored_tensor(*value.items[i])) return true;
  return false;
}

class TensorReader {
 public:
  TensorReader(const WeightSource& source, const std::string& key)
      : source_(source), key_(key), what_("tensor " + in_quotes(key)) {}

  StoredTensor read(std::string_view callee, const Pickled& arguments, int depth = 0) const {
    const auto& given = arguments.items;
    if (depth > 4 || given.empty()) damaged();
    if (callee == "torch._utils._rebuild_parameter" ||
        callee == "torch._utils._rebuild_parameter_with_state") {
      if (given[0]->kind != PickledKind::call) damaged();
      return read(callee_of(*given[0]), *given[0]->items[1], depth + 1);
    }
    if (callee == "torch._tensor._rebuild_from_type_v2" && given.size() == 4)
      return read(given[0]->text, *given[2], depth + 1);
    const bool names_dtype = callee == "torch._utils._rebuild_tensor_v3";
    if (!names_dtype && callee != "torch._utils._rebuild_tensor_v2" &&
        callee != "torch._utils._rebuild_tensor")
      source_.refuse(what_, " is made by ", in_quotes(callee), "; only dense tensors are read");
    if (given.size() < (names_dtype ? 7 : 4) || !is_storage(*given[0])) damaged();
    const size_t flags = names_dtype ? 7 : 6;
    if (given.size() > flags && !given[flags]->items.empty())
      source_.refuse(what_, " is a negated or conjugated view; save a clone of it");

    const StoredBytes storage = describe_storage(source_, *given[0]);
    const std::string& type = names_dtype ? given[6]->text : storage.type;
    const auto dtype = type == "torch.uint16" ? DType::uint16 : storage_type(type).dtype;
    if (!dtype) source_.refuse(what_, " has the unsupported dtype ", in_quotes(type));
    StoredTensor tensor{key_, storage, *dtype, size(*given[1]), sizes(*given[2]), sizes(*given[3])};
    // Before torch 0.4 a storage could be a view of another: (key, offset, size).
    const auto& id = given[0]->items[0]->items;
    if (id.size() > 5 && id[5]->items.size() == 3)
      tensor.offset = sum(tensor.offset, size(*id[5]->items[1]));
    confine(tensor);
    return tensor;
  }

 private:
  [[noreturn]] void damaged() const { source_.refuse("the record of ", what_, " is damaged"); }

  int64_t sum(int64_t a, int64_t b) const {
    if (a >= INT64_MAX - b) damaged();
    return a + b;
  }

  int64_t size(const Pickled& value) const {
    if (value.kind != PickledKind::integer || value.number < 0) damaged();
    return value.number;
  }

  Dims sizes(const Pickled& list) const {
    if (list.kind != PickledKind::sequence) damaged();
    if (list.items.size() > Dims::kMaxRank)
      source_.refuse(what_, " has ", list.items.size(), " dimensions, over ", Dims::kMaxRank);
    Dims values;
    for (const Pickled* value : list.items) values.push_back(size(*value));
    return values;
  }

  void confine(StoredTensor& tensor) const {
    if (tensor.shape.size() != tensor.strides.size()) damaged();
    const Dims dense = Tensor::contiguous_strides(tensor.shape);
    if (source_.checked_bytes(tensor.shape, tensor.dtype, what_) == 0) {
      tensor.offset = 0;
      tensor.strides = dense;
      return;
    }
    int64_t last = tensor.offset;
    for (int axis = 0; axis < tensor.shape.size(); ++axis) {
      // No element depends on such a stride, so nothing else would bound it.
      if (tensor.shape[axis] == 1) tensor.strides[axis] = dense[axis];
      last = sum(last, Dims{tensor.shape[axis] - 1, tensor.strides[axis]}.product());
    }
    if (last >= tensor.storage.size() / size_of(tensor.dtype))
      source_.refuse("it is damaged: ", what_, " of shape ", tensor.shape, " reaches element ",
                     last, " of a storage of ", tensor.storage.size(), " bytes");
  }

  const WeightSource& source_;
  const std::string& key_;
  std::string what_;
};

const Pickled* entry_of(const Pickled& dict, std::string_view name) {
  for (size_t i = 0; dict.kind == PickledKind::dict && i < dict.items.size(); i += 2)
    if (dict.items[i]->text == name) return dict.items[i + 1];
  return nullptr;
}

// The moving average of the weights, where the libraries that write one load it in their place.
// Lightning and MMEngine load "state_dict", and put the average there themselves.
const Pickled* average_entry(const Pickled& dict) {
  if (entry_of(dict, "pytorch-lightning_version") != nullptr) return nullptr;
  for (const std::string_view name : {"state_dict_ema", "model_ema", "params_ema", "ema"}) {
    const Pickled* average = entry_of(dict, name);
    if (average == nullptr || (name == "ema" && entry_of(dict, "state_dict") != nullptr)) continue;
    if (const Pickled* wrapped = entry_of(*average, "module")) average = wrapped;
    if (holds_tensors(*average)) return average;
  }
  return nullptr;
}

// The entry that training scripts keep the model in, if there is one.
const Pickled* model_entry(const Pickled& dict) {
  if (const Pickled* average = average_entry(dict)) return average;
  for (const char* name : {"state_dict", "model", "model_state_dict", "model_state", "net",
                           "network", "module", "weights", "params"}) {
    const Pickled* entry = entry_of(dict, name);
    if (entry != nullptr && entry->kind == PickledKind::dict && !entry->items.empty()) return entry;
  }
  return nullptr;
}

const Pickled& find_state_dict(const WeightSource& source, const Pickled& dict, int depth = 0) {
  const char* advice = "; save model.state_dict() instead";
  if (dict.kind == PickledKind::call && !is_stored_tensor(dict))
    source.refuse("it holds an object made by ", in_quotes(callee_of(dict)),
                  ", and no code from a file is run", advice);
  if (dict.kind != PickledKind::dict || depth > 4) source.refuse("it holds no state dict", advice);
  const Pickled* named = model_entry(dict);
  if (named != nullptr && holds_tensors(*named)) return *named;

  std::set<const Pickled*> seen, candidates;
  std::string keys;
  bool has_layers = false;
  for (size_t i = 0; i < dict.items.size(); i += 2) {
    const Pickled* value = dict.items[i + 1];
    if (seen.insert(value).second && holds_tensors(*value)) candidates.insert(value);
    has_layers |= is_stored_tensor(*value) && is_dotted(dict.items[i]->text);
    if (keys.size() < 200) keys += (i == 0 ? "" : ", ") + in_quotes(dict.items[i]->text);
    if (dict.items[i]->text == "model" && value->kind == PickledKind::call) named = value;
  }
  // A loose tensor beside a dict of tensors is a score or the like, not the weights.
  if (has_layers || (named == nullptr && candidates.empty() && holds_tensors(dict))) return dict;
  if (named != nullptr &&
      (candidates.empty() || named->kind != PickledKind::dict || model_entry(*named) != nullptr))
    return find_state_dict(source, *named, depth + 1);
  if (candidates.size() != 1)
    source.refuse("it holds ", candidates.empty() ? "no state dict" : "several state dicts",
                  " among its keys [", keys, "]", advice);
  return **candidates.begin();
}

}  // namespace

bool is_storage(const Pickled& value) {
  return value.kind == PickledKind::persistent && !value.items[0]->items.empty() &&
         value.items[0]->items[0]->text == "storage";
}

StoredBytes describe_storage(const WeightSource& source, const Pickled& value) {
  // ("storage", type, key, device, elements)
  const auto& id = value.items[0]->items;
  if (id.size() < 5 || id[1]->kind != PickledKind::global || id[2]->kind != PickledKind::text ||
      id[2]->text.size() > kLongestKey || id[4]->kind != PickledKind::integer || id[4]->number < 0)
    source.refuse("the record of a storage is damaged");
  return {id[2]->text, id[1]->text, id[4]->number, storage_type(id[1]->text).element_size};
}

std::vector<StoredTensor> find_weights(const WeightSource& source, const Pickled& root) {
  const Pickled& dict = find_state_dict(source, root);
  std::vector<StoredTensor> tensors;
  std::set<std::string_view> keys;
  for (size_t i = 0; i < dict.items.size(); i += 2) {
    const Pickled &key = *dict.items[i], &value = *dict.items[i + 1];
    if (!is_stored_tensor(value)) continue;
    if (key.kind != PickledKind::text || key.text.size() > kLongestKey ||
        !keys.insert(key.text).second)
      source.refuse("the key ", in_quotes(key.text), " is repeated, too long or not a string");
    tensors.push_back(TensorReader(source, key.text).read(callee_of(value), *value.items[1]));
  }
  return tensors;
}

}  // namespace pyflame_vision::models
