// The two containers in which torch.save puts a pickle and its storages.

#include <optional>

#include "models/weights/checkpoint.h"
#include "models/weights/formats.h"
#include "models/weights/zip.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::models {
namespace {

// Reads each storage that the tensors view once, and no other. `size_in_file` and `read_storage`
// take its key, and what to call it in errors.
template <class SizeInFile, class ReadStorage>
nn::StateDict load_stored_tensors(const WeightSource& source,
                                  const std::vector<StoredTensor>& tensors, SizeInFile size_in_file,
                                  ReadStorage read_storage) {
  std::map<std::string, std::optional<Tensor>> storages;
  int64_t total = 0;
  for (const StoredTensor& tensor : tensors) {
    const int64_t size = size_in_file(tensor.storage.key);
    if (size != tensor.storage.size())
      source.refuse("it is damaged: tensor ", in_quotes(tensor.key), " needs a storage of ",
                    tensor.storage.size(), " bytes, which it does not hold");
    if (storages.try_emplace(tensor.storage.key).second)
      total = source.checked_bytes({total + size}, DType::uint8, "its tensors");
  }
  nn::StateDict state;
  for (const auto& [key, storage, dtype, offset, shape, strides] : tensors) {
    std::optional<Tensor>& bytes = storages[storage.key];
    if (!bytes) bytes = read_storage(storage.key, "tensor " + in_quotes(key));
    state.emplace_back(key, Tensor(bytes->bytes() + offset * size_of(dtype), dtype, shape, strides,
                                   bytes->owner(), true));
  }
  return state;
}

[[noreturn]] void refuse_big_endian(const WeightSource& source) {
  source.refuse("it was written on a big-endian machine; save it again as safetensors");
}

}  // namespace

nn::StateDict read_torch_zip(const WeightSource& source) {
  const ZipArchive zip(source);
  const auto& members = zip.members();
  const auto pickled = std::ranges::find_if(members, [](const auto& member) {
    return member.first.ends_with("/data.pkl") && std::ranges::count(member.first, '/') == 1;
  });
  if (pickled == members.end())
    source.refuse("it is a zip archive, but not torch.save's: it has no data.pkl");
  const std::string folder = pickled->first.substr(0, pickled->first.find('/') + 1);
  if (members.contains(folder + "constants.pkl"))
    source.refuse("it is a TorchScript program; save model.state_dict() instead");
  if (members.contains(folder + "byteorder")) {
    const Tensor order = zip.read(folder + "byteorder", "the byte order");
    if (std::string_view(order.data<char>(), order.numel()) != "little") refuse_big_endian(source);
  }

  limits().max_file_size.check("read_weights", source.name() + ": the size of the pickle",
                               pickled->second.size);
  const Tensor bytes = zip.read(pickled->first, "the pickle");
  const Pickle pickle({source.name(), {bytes.begin(), bytes.end()}}, 0);
  return load_stored_tensors(
      source, find_weights(source, pickle.root()),
      [&](const std::string& key) {
        const auto found = members.find(folder + "data/" + key);
        return found == members.end() ? -1 : found->second.size;
      },
      [&](const std::string& key, const std::string& what) {
        return zip.read(folder + "data/" + key, what);
      });
}

nn::StateDict read_torch_stream(const WeightSource& source) {
  const Pickle magic(source, 0);
  const Pickle version(source, magic.end());
  if (version.root().number != 1001)
    source.refuse("it has format version ", version.root().number, ", not torch's 1001");
  const Pickle machine(source, version.end());
  const auto& facts = machine.root().items;
  for (size_t i = 0; i + 1 < facts.size(); i += 2)
    if (facts[i]->text == "little_endian" && facts[i + 1]->number == 0) refuse_big_endian(source);
  const Pickle content(source, machine.end());
  const Pickle keys(source, content.end());
  const std::vector<StoredTensor> tensors = find_weights(source, content.root());

  // Each storage is its count of elements, then the elements, so finding one takes the types of
  // all.
  struct Place {
    StoredBytes storage;
    std::string what = "a storage";
    int64_t offset = -1;
  };
  std::map<std::string, Place> places;
  for (const Pickled& value : content.values()) {
    if (!is_storage(value)) continue;
    const StoredBytes storage = describe_storage(source, value);
    places.try_emplace(storage.key, Place{storage});
  }
  for (const StoredTensor& tensor : tensors)
    places.at(tensor.storage.key).what = "tensor " + in_quotes(tensor.key);
  int64_t position = keys.end();
  for (const Pickled* key : keys.root().items) {
    const auto found = places.find(key->text);
    if (found == places.end()) source.refuse("its list of storages is damaged");
    auto& [storage, what, offset] = found->second;
    if (storage.element_size == 0)
      source.refuse(what, " has the unsupported dtype ", in_quotes(storage.type));
    if (little_endian(source.text(position, 8, what)) != storage.elements)
      source.refuse("it is damaged: it gives two sizes for ", what);
    offset = position + 8;
    source.require(offset, storage.size(), what);
    position = offset + storage.size();
  }
  return load_stored_tensors(
      source, tensors,
      [&](const std::string& key) {
        return places.at(key).offset < 0 ? -1 : places.at(key).storage.size();
      },
      [&](const std::string& key, const std::string& what) {
        return source.block(places.at(key).offset, places.at(key).storage.size(), what);
      });
}

}  // namespace pyflame_vision::models
