// What datasets are made of: folders, shards, arrays, and the decoded cache.

#include "casters.h"
#include "gil.h"
#include "inputs.h"
#include "pyflame_vision/core/durable.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/data/folder.h"
#include "pyflame_vision/data/shards.h"

namespace pyflame_vision::python {
namespace {

using data::Shard;
using ShardPlaces = std::vector<std::pair<const Shard*, int64_t>>;
using ShardState =
    std::tuple<Path, uint64_t, std::vector<Path>, std::vector<std::array<int64_t, 4>>>;

std::vector<Path> as_paths(std::vector<std::string> names) {
  std::vector<Path> paths;
  paths.reserve(names.size());
  for (std::string& name : names) paths.push_back({std::move(name)});
  return paths;
}

ShardState state_of(const Shard& shard) {
  if (shard.bytes) throw nb::type_error("a shard in memory cannot be pickled");
  ShardState state{{shard.path}, shard.version, {}, {}};
  for (const auto& [name, image, target] : shard.samples) {
    std::get<2>(state).push_back({name});
    std::get<3>(state).push_back({image.offset, image.size, target.offset, target.size});
  }
  return state;
}

void restore(Shard& memory, const ShardState& state) {
  const auto& [path, version, names, places] = state;
  Shard shard{path.bytes, version, {}};
  for (size_t i = 0; i < names.size(); ++i) {
    const auto& place = places.at(i);
    shard.samples.push_back({names[i].bytes, {place[0], place[1]}, {place[2], place[3]}});
  }
  new (&memory) Shard(std::move(shard));
}

void bind_folders(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def("image_extensions", data::image_extensions);
  module.def(
      "list_folders", [](const Path& root) { return as_paths(data::list_folders(root.bytes)); },
      without_gil);
  module.def(
      "list_files",
      [](const Path& folder, const std::optional<std::vector<std::string>>& extensions) {
        return as_paths(data::list_files(folder.bytes, extensions ? &*extensions : nullptr));
      },
      nb::arg("folder"), nb::arg("extensions").none(), without_gil);
  module.def("is_litter", [](const Path& name) { return data::is_litter(name.bytes); });
  module.def(
      "sync_files",
      [](const std::vector<Path>& paths) {
        std::vector<std::string> names;
        names.reserve(paths.size());
        for (const Path& path : paths) names.push_back(path.bytes);
        sync_files(names);
      },
      without_gil);
  module.def("file_inputs", [](const std::vector<Path>& paths) {
    Inputs inputs;
    for (const Path& path : paths) inputs.all.emplace_back(path.bytes);
    return inputs;
  });
}

void bind_shards(nb::module_& module) {
  nb::class_<Shard>(module, "Shard")
      .def("__len__", [](const Shard& self) { return self.samples.size(); })
      .def("name",
           [](const Shard& self, size_t index) { return Path{self.samples.at(index).name}; })
      .def("image_bytes",
           [](const Shard& self, size_t index) {
             const Shard::Stretch& image = self.samples.at(index).image;
             const Tensor bytes = self.bytes.value().narrow(0, image.offset, image.size);
             return nb::bytes(bytes.bytes(), bytes.numel());
           })
      .def("left_out", [](const Shard& self) { return as_paths(self.left_out); })
      .def("__getstate__", state_of)
      .def("__setstate__", restore);
  module.def(
      "index_shard",
      [](const Path& path, const std::vector<std::string>& image_extensions,
         const std::optional<std::string>& target_extension) {
        return data::index_shard(path.bytes, image_extensions, target_extension);
      },
      nb::arg("path"), nb::arg("image_extensions"), nb::arg("target_extension").none(),
      nb::call_guard<ReleaseGil>());
  module.def(
      "index_shard_bytes",
      [](const Path& name, const Tensor& bytes, const std::vector<std::string>& image_extensions,
         const std::optional<std::string>& target_extension) {
        return data::index_shard(io::EncodedBytes{bytes, name.bytes}, image_extensions,
                                 target_extension);
      },
      nb::arg("name"), nb::arg("bytes"), nb::arg("image_extensions"),
      nb::arg("target_extension").none(), nb::call_guard<ReleaseGil>());
  // Files that lie end to end, as in a column of Arrow's.
  module.def("shard_of_files",
             [](const Path& name, const Tensor& bytes, const std::vector<int64_t>& offsets,
                const std::vector<Path>& names) {
               Shard shard{name.bytes, 0, {}, {}, bytes};
               for (size_t i = 0; i < names.size(); ++i)
                 shard.samples.push_back(
                     {names[i].bytes, {offsets.at(i), offsets.at(i + 1) - offsets[i]}, {}});
               return shard;
             });
  module.def("shard_inputs", [](const ShardPlaces& places) {
    Inputs inputs;
    for (const auto& [shard, index] : places) inputs.all.emplace_back(shard->input(index));
    return inputs;
  });
  module.def("read_shard_targets", [](const ShardPlaces& places) {
    std::vector<Tensor> contents;
    {
      const ReleaseGil released;
      for (const auto& [shard, index] : places) contents.push_back(shard->read_target(index));
    }
    std::vector<nb::bytes> targets;
    targets.reserve(contents.size());
    for (const Tensor& bytes : contents) targets.emplace_back(bytes.bytes(), bytes.numel());
    return targets;
  });
}

void bind_cache(nb::module_& module) {
  using data::DecodedCache;
  const auto without_gil = nb::call_guard<ReleaseGil>();
  nb::class_<DecodedCache>(module, "DecodedCache")
      .def(
          "info",
          [](DecodedCache& self) {
            const DecodedCache::Info info = self.info();
            return std::tuple{info.hits, info.misses, info.entries, info.bytes};
          },
          without_gil)
      .def("find", &DecodedCache::find, without_gil)
      .def("clear", &DecodedCache::clear, without_gil);
  module.def(
      "open_cache",
      [](const Path& folder, int64_t max_bytes) {
        return std::make_shared<DecodedCache>(folder.bytes, max_bytes);
      },
      without_gil);
}

}  // namespace

void bind_files(nb::module_& module) {
  const nb::class_<Inputs> inputs_class(module, "Inputs");
  module.def("array_inputs", [](const Tensor& pictures, const std::vector<int64_t>& indices) {
    Inputs inputs;
    inputs.all.reserve(indices.size());
    const int64_t count = pictures.ndim() == 0 ? 0 : pictures.shape()[0];
    for (const int64_t index : indices) {
      if (index < -count || index >= count)
        throw nb::index_error(
            concat("index ", index, " is outside the ", count, " pictures").c_str());
      inputs.all.emplace_back(pictures.select(0, index < 0 ? index + count : index));
    }
    return inputs;
  });
  bind_folders(module);
  bind_shards(module);
  bind_cache(module);
}

}  // namespace pyflame_vision::python
