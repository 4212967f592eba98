#pragma once

// A program and its job as files. Each file is whole or absent.

#include <filesystem>

#include "cerebras/job.h"
#include "cerebras/sources.h"

namespace pyflame_vision::cerebras {

void write_text(const std::filesystem::path& path, std::string_view text);
void write_sources(const std::filesystem::path& folder, const Structure& structure);
/// NAME.json and NAME.bin, as templates/host.py reads them.
void write_job(const std::filesystem::path& folder, const std::string& name, const Job& job,
               const Structure& structure);
/// All of them and then the manifest, so that a folder with a manifest is complete.
void write_program(const std::filesystem::path& folder, const Structure& structure, const Job* job);

/// A new private folder, which is removed with this unless the process has forked since.
class TemporaryFolder {
 public:
  /// By default among the system's temporary files.
  explicit TemporaryFolder(const std::filesystem::path& parent = {});
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int owner_;
};

}  // namespace pyflame_vision::cerebras
