#include "pyflame_vision/models/weight_files.h"

#include "core/descriptor.h"
#include "models/weights/formats.h"
#include "pyflame_vision/core/durable.h"

namespace pyflame_vision::models {
namespace {

nn::StateDict read_any_format(const WeightSource& source) {
  constexpr std::string_view kTorchMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  if (source.size() == 0) source.refuse("it is empty");
  const std::string head = source.text(0, std::min<int64_t>(source.size(), 32), "its start");
  if (head.starts_with("PK\3\4")) return read_torch_zip(source);
  if (head[0] == '\x80' && head.find(kTorchMagic) != std::string::npos)
    return read_torch_stream(source);
  if (head.size() > 8 && head[7] == '\0' && head[8] == '{') return read_safetensors(source);
  if (head.starts_with("version https://git-lfs"))
    source.refuse("it is a Git LFS pointer, not the weights; run `git lfs pull`");
  source.refuse("it is neither safetensors nor a file of torch.save; it starts with ",
                in_quotes(head));
}

}  // namespace

nn::StateDict read_weights(const std::string& path) {
  const Descriptor file(path);
  return read_any_format({path, file.stamp().size, [&](int64_t offset, std::span<std::byte> into) {
                            return file.read_at(offset, into);
                          }});
}

nn::StateDict parse_weights(std::span<const std::byte> bytes, const std::string& name) {
  return read_any_format({name, bytes});
}

void write_weights(const nn::StateDict& state, const std::string& path) {
  write_file_durably(path, encode_safetensors(state, path));
}

}  // namespace pyflame_vision::models
