#include "cuda/compiler.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/cache_folder.h"
#include "cuda/library.h"
#include "pyflame_vision/core/file.h"

namespace pyflame_vision::cuda {
namespace {

namespace fs = std::filesystem;

// Only what is written as fmaf may fuse, as on the CPU.
constexpr const char* kOptions[] = {"--std=c++20", "--fmad=false",
                                    "--device-as-default-execution-space"};

std::mutex candidates_mutex;
auto& compiler_candidates = *new std::vector<std::string>;

/// A wheel's NVRTC looks for its builtins by name, and finds them only if they are open already.
void open_builtins_beside(const fs::path& library) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(library.parent_path(), ignored))
    if (entry.path().filename().string().starts_with("libnvrtc-builtins.so."))
      dlopen(entry.path().c_str(), RTLD_NOW);
}

void* open_nvrtc() {
  const std::lock_guard lock(candidates_mutex);
  std::vector<std::string> names = compiler_candidates;
  names.insert(names.end(),
               {"libnvrtc.so.13", "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so"});
  // A driver refuses cubins from a later major version, so its own comes first.
  const std::string own = concat(".so.", driver_major_version());
  std::stable_partition(names.begin(), names.end(),
                        [&](const std::string& name) { return name.ends_with(own); });
  if (const char* named = std::getenv("PYFLAME_VISION_NVRTC")) names = {named};
  for (const std::string& name : names) {
    if (void* library = dlopen(name.c_str(), RTLD_NOW)) {
      open_builtins_beside(name);
      return library;
    }
  }
  fail<CudaError>(
      "cuda", "NVRTC, which compiles the kernels, was not found (", dlerror(),
      "). Install pyflame-vision[cuda] or the CUDA toolkit, or set PYFLAME_VISION_NVRTC");
}

class Nvrtc {
 public:
  Nvrtc() {
    void* library = open_nvrtc();
    resolve(library, "nvrtcVersion", get_version_);
    resolve(library, "nvrtcCreateProgram", create_);
    resolve(library, "nvrtcDestroyProgram", destroy_);
    resolve(library, "nvrtcCompileProgram", compile_);
    resolve(library, "nvrtcGetProgramLogSize", log_size_);
    resolve(library, "nvrtcGetProgramLog", log_);
    resolve(library, "nvrtcGetCUBINSize", cubin_size_);
    resolve(library, "nvrtcGetCUBIN", cubin_);
  }

  std::string version() const {
    int major = 0, minor = 0;
    get_version_(&major, &minor);
    return concat(major, '.', minor);
  }

  // A cubin, since a driver that is older than NVRTC may refuse its PTX.
  std::string cubin_of(const std::string& source, const std::string& architecture) const {
    Handle program = nullptr;
    if (create_(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0)
      fail<CudaError>("cuda", "NVRTC cannot start");
    const std::unique_ptr<Handle, int (*)(Handle*)> guard(&program, destroy_);
    const std::string target = "--gpu-architecture=" + architecture;
    std::vector<const char*> options(std::begin(kOptions), std::end(kOptions));
    options.push_back(target.c_str());
    const auto text_from = [&](auto size_of_text, auto read) {
      size_t size = 0;
      size_of_text(program, &size);
      std::string text(size, '\0');
      read(program, text.data());
      return text;
    };
    if (compile_(program, static_cast<int>(options.size()), options.data()) != 0)
      fail<CudaError>("cuda", "NVRTC ", version(), " cannot compile a kernel for ", architecture,
                      ":\n", text_from(log_size_, log_).c_str());
    return text_from(cubin_size_, cubin_);
  }

 private:
  int (*get_version_)(int*, int*);
  int (*create_)(Handle*, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy_)(Handle*);
  int (*compile_)(Handle, int, const char* const*);
  int (*log_size_)(Handle, size_t*);
  int (*log_)(Handle, char*);
  int (*cubin_size_)(Handle, size_t*);
  int (*cubin_)(Handle, char*);
};

/// A file of the cache: the cubin, then its digest. Its name is the digest of all that decides it.
class CacheEntry {
 public:
  explicit CacheEntry(const std::string& key) {
    if (const fs::path root = cache_folder(); !root.empty())
      path_ = root / "kernels-v1" / digest_of(key);
  }

  // The cache only saves time, so none of its failures is an error.
  std::optional<std::string> read() const try {
    const Tensor file = read_file(path_);
    const std::string_view content(file.data<char>(), file.numel());
    const std::string_view cubin =
        content.substr(0, content.size() - std::min(content.size(), kDigestLength));
    if (content.substr(cubin.size()) != digest_of(cubin)) return std::nullopt;
    return std::string(cubin);
  } catch (const Error&) {
    return std::nullopt;
  }

  void write(const std::string& cubin) const try {
    if (path_.empty()) return;
    std::error_code ignored;
    fs::create_directories(path_.parent_path(), ignored);
    std::string content = cubin + digest_of(cubin);
    write_file(path_, Tensor(content.data(), DType::uint8, {std::ssize(content)}, {1}, nullptr));
  } catch (const Error&) {
    return;
  }

 private:
  static constexpr size_t kDigestLength = 32;

  static std::string digest_of(std::string_view text) {
    const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
    std::string digits;
    for (const uint64_t half : {hash.high64, hash.low64})
      for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[half >> shift & 15];
    return digits;
  }

  fs::path path_;
};

}  // namespace

void add_compiler_candidates(const std::vector<std::string>& paths) {
  const std::lock_guard lock(candidates_mutex);
  compiler_candidates.insert(compiler_candidates.end(), paths.begin(), paths.end());
}

std::string compile(const std::string& source, const std::string& architecture) {
  static const Nvrtc nvrtc;
  std::string key = concat(nvrtc.version(), ' ', architecture, '\n', source);
  for (const char* option : kOptions) key += option;
  const CacheEntry entry(key);
  if (std::optional<std::string> cubin = entry.read()) {
    ++counters.read_from_disk;
    return *cubin;
  }
  std::string cubin = nvrtc.cubin_of(source, architecture);
  ++counters.compiled;
  entry.write(cubin);
  return cubin;
}

Handle load_kernel(Device device, const std::string& source) {
  static auto& loaded = *new std::map<std::pair<Device, const std::string*>, Handle>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Handle& kernel = loaded[{device, &source}];
  if (kernel != nullptr) return kernel;
  Handle module = nullptr;
  check(driver().cuModuleLoadData(&module, compile(source, gpu(device).architecture).c_str()),
        "load a kernel (is the driver older than NVRTC's major version?)");
  check(driver().cuModuleGetFunction(&kernel, module, "kernel"), "find a kernel");
  return kernel;
}

}  // namespace pyflame_vision::cuda
