#include "targets.h"

#include <unistd.h>

#include <fstream>
#include <map>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::fuzz {
namespace {

class Lowered {
 public:
  Lowered(Limit& limit, int64_t value) : limit_(limit), before_(limit.get()) { limit.set(value); }
  ~Lowered() { limit_.set(before_); }

 private:
  Limit& limit_;
  int64_t before_;
};

struct ScratchFolder {
  ScratchFolder() { std::filesystem::create_directory(path); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / concat("pyflame_vision_fuzz_", getpid());
};

}  // namespace

void run(std::string_view target, std::string_view input) {
  static const std::map<std::string_view, void (*)(std::string)> targets{
      {"cache", cache}, {"csl", csl}, {"image", image},    {"jpeg", jpeg},
      {"json", json},   {"tar", tar}, {"weights", weights}};
  const Lowered lowered[] = {
      {limits().max_image_pixels, 1 << 14}, {limits().max_image_width, 1 << 10},
      {limits().max_image_height, 1 << 10}, {limits().max_image_channels, 1 << 6},
      {limits().max_graph_nodes, 1 << 8},   {limits().max_tensor_bytes, 1 << 22}};
  try {
    targets.at(target)(std::string(input));
  } catch (const InternalError&) {
    throw;
  } catch (const Error&) {
  }
}

uint32_t take_option(std::string& input, int count) {
  uint32_t value = 0;
  for (; count > 0 && !input.empty(); --count, input.pop_back())
    value = value << 8 | static_cast<uint8_t>(input.back());
  return value;
}

Tensor tensor_of(std::string_view bytes) {
  Tensor tensor = Tensor::empty({std::ssize(bytes)}, DType::uint8);
  bytes.copy(tensor.data<char>(), bytes.size());
  return tensor;
}

std::string bytes_of(const Tensor& tensor) {
  const Tensor packed = tensor.clone();
  return {packed.data<char>(), static_cast<size_t>(packed.numel() * size_of(packed.dtype()))};
}

std::filesystem::path scratch_file(const std::string& name, std::string_view content) {
  static const ScratchFolder folder;
  // A new file, since some file systems flush one that is truncated.
  std::filesystem::remove(folder.path / name);
  std::ofstream(folder.path / name, std::ios::binary) << content;
  return folder.path / name;
}

}  // namespace pyflame_vision::fuzz
