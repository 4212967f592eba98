#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace pyflame_vision::data {

struct TarMember {
  std::string name;
  int64_t offset = 0;
  int64_t size = 0;
  /// Its bytes do not stand at `offset`: it is a link, a sparse file or a device.
  bool is_special = false;
};

struct TarSource {
  /// For errors.
  std::string name;
  int64_t size = 0;
  /// Fills the span with the bytes at an offset. It is asked for none past `size`.
  std::function<void(int64_t, std::span<std::byte>)> read;
};

/// Visits all members but folders, in order, reading only the headers. It knows the v7, ustar, GNU
/// and pax forms, and refuses an archive that is damaged, cut short or compressed. More zeros at
/// the end than a writer pads with are a cut.
void list_tar(const TarSource& source, const std::function<void(const TarMember&)>& visit);

}  // namespace pyflame_vision::data
