#include "cerebras/executors.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <fstream>

#include "cerebras/folder.h"
#include "cerebras/player.h"
#include "core/cache_folder.h"
#include "core/fork_safe_mutex.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())  // A shared library cannot name it there.
#endif

namespace pyflame_vision::cerebras {
namespace {

namespace fs = std::filesystem;

std::atomic<int64_t> compilation_count;

/// Two threads that miss together both compile; neither holds the lock meanwhile.
template <class Build, class Compile>
Build cached(const Structure& structure, Compile compile) {
  constexpr size_t kMostKept = 32;
  static std::deque<std::pair<Structure, Build>> builds;
  {
    const auto lock = ForkSafeMutex<Build>::lock();
    for (const auto& [known, build] : builds)
      if (known == structure) return build;
  }
  Build build = compile();
  ++compilation_count;
  const auto lock = ForkSafeMutex<Build>::lock();
  if (builds.size() == kMostKept) builds.pop_front();
  builds.emplace_back(structure, build);
  return build;
}

/// The SDK's tools run in a container that sees only the current folder.
void run_in(const fs::path& folder, const std::vector<std::string>& command) {
  const TemporaryFolder logs;
  const fs::path log = logs.path() / "log";
  std::vector<const char*> arguments{"sh", "-c", R"(cd "$0" && exec "$@")", folder.c_str()};
  for (const std::string& word : command) arguments.push_back(word.c_str());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, 1, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&streams, 1, 2);
  pid_t child = 0;
  const int error = posix_spawn(&child, "/bin/sh", &streams, nullptr,
                                const_cast<char* const*>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) throw FileError(error, "/bin/sh");
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      fail<Error>(kOp, "the outcome of ", command[1],
                  " is unknown, since this process ignores SIGCHLD");
  if (status == 0) return;
  constexpr size_t kShown = 4000;
  const std::string said = concat(std::ifstream(log).rdbuf());
  fail<Error>(kOp, command[0], ' ', command[1], " failed:\n",
              said.substr(said.size() - std::min(said.size(), kShown)));
}

}  // namespace

int64_t compilations() { return compilation_count; }

std::optional<fs::path> sdk_path() {
  const char* folders = std::getenv("PATH");
  std::istringstream list(folders != nullptr ? folders : "");
  for (std::string folder; std::getline(list, folder, ':');) {
    std::error_code ignored;
    const fs::path path = fs::path(folder) / "cslc";
    if (!folder.empty() && fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0)
      return path;
  }
  return std::nullopt;
}

csl::Executable interpreted(const Structure& structure) {
  // At 34 KB each, these take over half a gigabyte.
  constexpr int64_t kMostPes = 1 << 14;
  if (int64_t{structure.rectangle.height} * structure.rectangle.width > kMostPes)
    fail(kOp, "the program has ", structure.rectangle, " PEs, and the interpreter runs at most ",
         kMostPes, "; compile it with a smaller fabric, such as fabric=(32, 32)");
  return cached<csl::Executable>(structure, [&] {
    const TemporaryFolder folder;
    write_sources(folder.path(), structure);
    const Size fabric = Structure::fabric_around(structure.rectangle);
    return csl::Executable({.layout = folder.path() / "layout.csl",
                            .arch = name_of(structure.arch),
                            .fabric_width = fabric.width,
                            .fabric_height = fabric.height,
                            .data_limit = structure.memory});
  });
}

Tensor play_through_sdk(const Job& job, const Structure& structure) {
  if (!sdk_path()) fail<Error>(kOp, "the SDK was asked for, but cslc is not on the PATH");
  const auto built = cached<std::shared_ptr<TemporaryFolder>>(structure, [&] {
    // The SDK's container has a /tmp of its own, which would hide a folder there.
    std::error_code unusable;
    fs::create_directories(cache_folder(), unusable);
    auto folder =
        std::make_shared<TemporaryFolder>(unusable ? fs::path() : fs::absolute(cache_folder()));
    write_sources(folder->path(), structure);
    run_in(folder->path(), {"sh", "compile.sh"});
    return folder;
  });

  const TemporaryFolder call(built->path());
  const fs::path name = call.path().filename();
  write_job(call.path(), "job", job, structure);
  std::vector<std::string> command{"cs_python",       "run.py",   "--job",
                                   name / "job.json", "--output", name / "output.f32"};
  if (job.input) {
    const Tensor input = values_of(job.planes[*job.input]);
    write_text(call.path() / "input.f32",
               {input.data<char>(), 4 * static_cast<size_t>(input.numel())});
    command.insert(command.end(), {"--input", name / "input.f32"});
  }
  run_in(built->path(), command);

  Tensor output = Tensor::empty(job.output_shape, DType::float32);
  std::ifstream file(call.path() / "output.f32", std::ios::binary);
  if (!file.read(output.data<char>(), 4 * output.numel()))
    fail<Error>(kOp, "the host script gave fewer than the ", output.numel(), " values expected");
  return output;
}

}  // namespace pyflame_vision::cerebras
