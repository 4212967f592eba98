#include "cerebras/folder.h"

#include <unistd.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "cerebras/player.h"
#include "pyflame_vision/core/file.h"

namespace pyflame_vision::cerebras {
namespace {

using Document = nlohmann::ordered_json;

constexpr int kManifestVersion = 1;
constexpr int kJobVersion = 1;
static_assert(std::endian::native == std::endian::little);

Document sides(const Extent& extent) { return {extent.channels, extent.height, extent.width}; }
Document sides(Size size) { return {size.height, size.width}; }
Document sides(const Dims& dims) { return std::vector(dims.begin(), dims.end()); }

/// NumPy lacks bfloat16, whose values float32 holds.
std::string numpy_name(DType dtype) {
  return std::string(name_of(dtype == DType::bfloat16 ? DType::float32 : dtype));
}

class JobWriter {
 public:
  Document document(const Job& job, const Structure& structure) {
    Document all{{"version", kJobVersion},
                 {"structure", digest_of(structure)},
                 {"rectangle", sides(structure.rectangle)},
                 {"grid", sides(job.grid)},
                 {"output",
                  {{"plane", job.output},
                   {"shape", sides(job.output_shape)},
                   {"dtype", numpy_name(job.output_dtype)}}},
                 {"passes", Document::array()}};
    for (int i = 0; i < std::ssize(job.planes); ++i) all["planes"].push_back(plane(job, i));
    for (const Pass& each : job.passes) all["passes"].push_back(pass(each));
    if (job.order) all["order"] = array<int64_t>(*job.order);
    all["bytes"] = data_.size();
    return all;
  }

  const std::string& data() const { return data_; }

 private:
  template <class T>
  Document array(std::span<const T> values) {
    data_.resize(divided_up(std::ssize(data_), sizeof(T)) * sizeof(T));
    const size_t at = data_.size();
    data_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
    return {{"at", at}, {"count", values.size()}, {"type", sizeof(T) == 4 ? "<f4" : "<i8"}};
  }

  Document plane(const Job& job, int index) {
    const Plane& plane = job.planes[index];
    Document entry{{"images", plane.images}, {"size", plane.shape.count()}};
    if (job.input == index) {
      const graph::Graph given(plane.source.value());
      entry["input"] = {{"shape", sides(given.shape())},
                        {"dtype", numpy_name(given.spec().dtype)},
                        {"rules", job.follows_pillow ? "picture" : "tensor"}};
    } else if (plane.source || !plane.table.empty()) {
      const Tensor values = values_of(plane);
      entry["values"] = array<float>({values.data<float>(), static_cast<size_t>(values.numel())});
    } else {
      entry["type"] = is_summed(job, index) ? "<f8" : "<f4";
    }
    return entry;
  }

  Document window(const Window& each) {
    return {{"plane", each.plane},
            {"roll", each.roll},
            {"by_slab", array<int64_t>(each.by_slab)},
            {"by_row", array<int64_t>(each.by_row)},
            {"by_column", array<int64_t>(each.by_column)},
            {"piece_count", each.piece_count},
            {"pieces", array<int64_t>(each.pieces)},
            {"pattern", array<int64_t>(each.pattern)}};
  }

  Document pass(const Pass& each) {
    constexpr const char* kMerges[] = {"store", "add", "extremes"};
    Document entry{{"steps", each.report.steps},
                   {"images", each.images},
                   {"tiles", sides(each.tiles)},
                   {"words", each.words},
                   {"seats", array<int64_t>(each.seats)},
                   {"result",
                    {{"window", window(each.result.window)},
                     {"tile", sides(each.result.tile)},
                     {"extent", sides(each.result.extent)},
                     {"merge", kMerges[static_cast<int>(each.result.merge)]},
                     {"divisor", each.result.divisor}}}};
    for (const Window& part : each.windows) entry["windows"].push_back(window(part));
    return entry;
  }

  static bool is_summed(const Job& job, int plane) {
    return std::any_of(job.passes.begin(), job.passes.end(), [&](const Pass& pass) {
      return pass.result.window.plane == plane && pass.result.merge == Merge::add;
    });
  }

  std::string data_;
};

}  // namespace

void write_text(const std::filesystem::path& path, std::string_view text) {
  write_file(path, Tensor(const_cast<char*>(text.data()), DType::uint8, {std::ssize(text)}, {1},
                          nullptr, /*read_only=*/true));
}

void write_sources(const std::filesystem::path& folder, const Structure& structure) {
  for (const auto& [name, text] : generate(structure)) write_text(folder / name, text);
}

void write_job(const std::filesystem::path& folder, const std::string& name, const Job& job,
               const Structure& structure) {
  JobWriter writer;
  const Document document = writer.document(job, structure);
  write_text(folder / (name + ".bin"), writer.data());
  write_text(folder / (name + ".json"), document.dump() + '\n');
}

void write_program(const std::filesystem::path& folder, const Structure& structure,
                   const Job* job) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError(error.value(), folder);
  for (const char* outdated : {"manifest.json", "job.json", "job.bin"})
    if (std::filesystem::remove(folder / outdated, error); error)
      throw FileError(error.value(), folder / outdated);

  write_sources(folder, structure);
  if (job != nullptr) write_job(folder, "job", *job, structure);
  Document manifest{{"format", "pyflame-vision wafer program"},
                    {"version", kManifestVersion},
                    {"sdk", "2.10"},
                    {"checked", "in PyFlameVision's interpreter; never compiled by cslc"},
                    {"arch", name_of(structure.arch)},
                    {"rows", structure.rectangle.height},
                    {"columns", structure.rectangle.width},
                    {"data_bytes_per_pe", structure.memory},
                    {"kernels", Document::array()},
                    {"compile", cslc_command(structure)},
                    {"run", job != nullptr && !job->input ? "cs_python run.py"
                                                          : "cs_python run.py --input INPUT"},
                    {"has_job", job != nullptr}};
  for (size_t i = 1; i < structure.kernels.size(); ++i)
    if (structure.kernels[i]) manifest["kernels"].push_back(kKernels[i].name);
  write_text(folder / "manifest.json", manifest.dump(2) + '\n');
}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) : owner_(getpid()) {
  std::error_code error;
  std::string name = (parent.empty() ? std::filesystem::temp_directory_path(error) : parent) /
                     "pyflame-vision-XXXXXX";
  if (error) throw FileError(error.value(), "the folder for temporary files");
  if (mkdtemp(name.data()) == nullptr) throw FileError(errno, name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (getpid() == owner_) std::filesystem::remove_all(path_, ignored);
}

}  // namespace pyflame_vision::cerebras
