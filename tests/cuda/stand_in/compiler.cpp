// NVRTC, and the loading of what it makes: a header, as a real cubin or PTX has, and the source.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "stand_in.h"

namespace stand_in {
namespace {

constexpr int kKnownToNvrtc[] = {75, 80, 90};
constexpr std::string_view kSourceMark = "\n// source\n";

struct Program {
  std::string source;
  std::string cubin;
  std::string ptx;
};

/// Each loop that stays one on a GPU counts its turns, and shared memory is made known.
std::string for_the_host(const std::string& source) {
  std::ostringstream text;
  text << std::ifstream(STAND_IN_SOURCES "/device.inc").rdbuf() << "#line 1\n";
  std::string shared;
  std::istringstream lines(source);
  for (std::string line, before; std::getline(lines, line); before = line) {
    const bool is_loop = !shared.empty() && before == "#pragma unroll 1" && line.ends_with('{');
    text << line << (is_loop ? " stand_in::self.count_turn(__LINE__);\n" : "\n");
    if (line.starts_with("__shared__ ")) {
      line.pop_back();
      const std::string name = "device::" + line.substr(line.rfind(' ') + 1);
      shared.append(", &").append(name).append(", sizeof(").append(name).append(")");
    }
  }
  text << "extern \"C\" void* describe() { return stand_in::describe(device::kernel" << shared
       << "); }\n";
  return text.str();
}

void* compile_for_host(const std::string& text) {
  const std::string flags =
      STAND_IN_FLAGS " -std=c++20 -ffp-contract=off -fno-strict-aliasing -w -shared -fPIC";
  const std::string stem =
      STAND_IN_FOLDER "/" + std::to_string(std::hash<std::string>()(flags + text));
  if (!std::filesystem::exists(stem + ".so")) {
    const std::string own = stem + "-" + std::to_string(getpid());
    std::filesystem::create_directories(STAND_IN_FOLDER);
    std::ofstream(own + ".cpp") << text;
    const std::string command =
        STAND_IN_COMPILER " " + flags + " '" + own + ".cpp' -o '" + own + ".so'";
    if (std::system(command.c_str()) != 0) return nullptr;
    std::filesystem::rename(own + ".so", stem + ".so");
  }
  return dlopen((stem + ".so").c_str(), RTLD_NOW);
}

int give(const std::string& text, char* to) { return text.copy(to, text.size()), 0; }

}  // namespace

Kernel* load_kernel(const std::string& image, int architecture) {
  int target = 0;
  const bool is_cubin = std::sscanf(image.c_str(), "cubin sm_%d", &target) == 1;
  if (!is_cubin && std::sscanf(image.c_str(), " .version %*f .target sm_%d", &target) != 1)
    return nullptr;
  if (target > architecture || (is_cubin && target / 10 != architecture / 10)) return nullptr;
  void* library =
      compile_for_host(for_the_host(image.substr(image.find(kSourceMark) + kSourceMark.size())));
  if (library == nullptr) return nullptr;
  return reinterpret_cast<Kernel* (*)()>(dlsym(library, "describe"))();
}

EXPORTED nvrtcVersion(int* major, int* minor) { return *major = *minor = 0; }
EXPORTED nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(kKnownToNvrtc), 0; }
EXPORTED nvrtcGetSupportedArchs(int* list) { return std::ranges::copy(kKnownToNvrtc, list), 0; }

EXPORTED nvrtcCreateProgram(Program** program, const char* source, const char*, int,
                            const char* const*, const char* const*) {
  return *program = new Program{source, {}, {}}, 0;
}

EXPORTED nvrtcDestroyProgram(Program** program) { return delete *program, 0; }

EXPORTED nvrtcCompileProgram(Program* program, int count, const char* const* options) {
  const std::string option = options[count - 1], number = option.substr(option.rfind('_') + 1);
  if (std::ranges::count(kKnownToNvrtc, std::stoi(number)) == 0) return 5;
  const std::string rest = number + std::string(kSourceMark) + program->source + '\0';
  if (option.starts_with("--gpu-architecture=sm_")) program->cubin = "cubin sm_" + rest;
  program->ptx = "\n.version 9.0\n.target sm_" + rest;
  return 0;
}

EXPORTED nvrtcGetProgramLogSize(Program*, size_t* size) { return *size = 0, 0; }
EXPORTED nvrtcGetProgramLog(Program*, char*) { return 0; }
EXPORTED nvrtcGetCUBINSize(Program* program, size_t* size) {
  return *size = program->cubin.size(), 0;
}
EXPORTED nvrtcGetCUBIN(Program* program, char* cubin) { return give(program->cubin, cubin); }
EXPORTED nvrtcGetPTXSize(Program* program, size_t* size) { return *size = program->ptx.size(), 0; }
EXPORTED nvrtcGetPTX(Program* program, char* ptx) { return give(program->ptx, ptx); }

}  // namespace stand_in
