#include "cuda/compiler.h"

#include <algorithm>
#include <charconv>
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

/// 90 for "sm_90", and 0 for any other form.
int number_of(std::string_view architecture) {
  if (!architecture.starts_with("sm_")) return 0;
  int number = 0;
  const char* end = architecture.data() + architecture.size();
  return std::from_chars(architecture.data() + 3, end, number).ptr == end ? number : 0;
}

void set_directive(std::string& ptx, std::string_view name, const std::string& value) {
  const size_t line = ptx.find(name), start = line + name.size();
  if (line == std::string::npos) fail<CudaError>("cuda", "NVRTC's PTX has no", name);
  ptx.replace(start, ptx.find('\n', start) - start, value);
}

class Nvrtc {
 public:
  Nvrtc() {
    void* library = open_nvrtc();
    int (*get_version)(int*, int*) = nullptr;
    resolve(library, "nvrtcVersion", get_version);
    resolve(library, "nvrtcCreateProgram", create_);
    resolve(library, "nvrtcDestroyProgram", destroy_);
    resolve(library, "nvrtcCompileProgram", compile_);
    resolve(library, "nvrtcGetProgramLogSize", log_size_);
    resolve(library, "nvrtcGetProgramLog", log_);
    resolve(library, "nvrtcGetCUBINSize", cubin_size_);
    resolve(library, "nvrtcGetCUBIN", cubin_);
    resolve(library, "nvrtcGetPTXSize", ptx_size_);
    resolve(library, "nvrtcGetPTX", ptx_);

    int (*count_architectures)(int*) = nullptr;
    int (*list_architectures)(int*) = nullptr;
    resolve(library, "nvrtcGetNumSupportedArchs", count_architectures);
    resolve(library, "nvrtcGetSupportedArchs", list_architectures);
    int count = 0;
    count_architectures(&count);
    architectures_.resize(count);
    if (count == 0 || list_architectures(architectures_.data()) != 0)
      fail<CudaError>("cuda", "NVRTC knows no architecture");
    get_version(&major_, &minor_);
    const int newest_for_driver = driver_major_version();
    suits_driver_ = newest_for_driver == 0 || major_ <= newest_for_driver;
  }

  std::string version() const { return concat(major_, '.', minor_); }

  /// A cubin is better, since the driver then compiles nothing. What is no plain "sm_90", or older
  /// than any driver that we work with, is left for NVRTC to judge.
  bool needs_ptx(const std::string& architecture) const {
    constexpr int kOldest = 50;
    const int number = number_of(architecture);
    return number >= kOldest && (!suits_driver_ || std::count(architectures_.begin(),
                                                              architectures_.end(), number) == 0);
  }

  std::string cubin_of(const std::string& source, const std::string& architecture) const {
    return compiled(source, architecture, cubin_size_, cubin_);
  }

  /// A driver compiles PTX for any GPU from its target on, unless its version is too new. NVRTC 13
  /// targets nothing before Turing, but our kernels use nothing that CUDA 12.0 and Maxwell lack.
  std::string ptx_of(const std::string& source, const std::string& architecture) const {
    constexpr int kTuring = 75;  // Newer targets could get instructions that this version lacks.
    const int number = std::min(number_of(architecture), kTuring);
    const auto newer = std::ranges::upper_bound(architectures_, number);
    const int known = newer == architectures_.begin() ? *newer : *std::prev(newer);
    std::string ptx = compiled(concat("#define GPU_ARCHITECTURE ", number, '\n', source),
                               concat("compute_", known), ptx_size_, ptx_);
    set_directive(ptx, "\n.version ", "8.0");
    set_directive(ptx, "\n.target ", concat("sm_", std::min(number, known)));
    return ptx;
  }

 private:
  using GetSize = int (*)(Handle, size_t*);
  using GetText = int (*)(Handle, char*);

  std::string compiled(const std::string& source, const std::string& architecture,
                       GetSize size_of_result, GetText read_result) const {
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
    return text_from(size_of_result, read_result);
  }

  int major_ = 0;
  int minor_ = 0;
  /// Rising.
  std::vector<int> architectures_;
  bool suits_driver_;
  int (*create_)(Handle*, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy_)(Handle*);
  int (*compile_)(Handle, int, const char* const*);
  GetSize log_size_, cubin_size_, ptx_size_;
  GetText log_, cubin_, ptx_;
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
  const bool as_ptx = nvrtc.needs_ptx(architecture);
  std::string key = concat(nvrtc.version(), ' ', architecture, as_ptx ? " PTX\n" : "\n", source);
  for (const char* option : kOptions) key += option;
  const CacheEntry entry(key);
  if (std::optional<std::string> cubin = entry.read()) {
    ++counters.read_from_disk;
    return *cubin;
  }
  std::string cubin =
      as_ptx ? nvrtc.ptx_of(source, architecture) : nvrtc.cubin_of(source, architecture);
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
        "load a kernel (an NVRTC of the driver's own CUDA version may help)");
  check(driver().cuModuleGetFunction(&kernel, module, "kernel"), "find a kernel");
  return kernel;
}

}  // namespace pyflame_vision::cuda
