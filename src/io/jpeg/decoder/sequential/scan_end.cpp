#include "io/jpeg/decoder/sequential/scan_end.h"

namespace pyflame_vision::io::jpeg {
namespace {

constexpr int kMostUnitBytes = kMostUnitBlocks * kBlockSize * Machine::kMostStepBits / 8 + 16;

/// Where the unit at `position` ends, or -1 at bits that match no code.
int64_t end_of_unit(const Machine& machine, const uint8_t* bytes, int64_t position) {
  std::array<Block, kMostUnitBlocks + 1> unread;
  Lane lane{position, machine.first_state(), unread.data()};
  do {
    if (!machine.step(bytes, lane)) return -1;
  } while (lane.state->start != machine.first_state());
  return lane.position;
}

// Decoding that starts anywhere falls into step with the codes, and within a few units with those.
bool reaches_padding(const Machine& machine, ByteSpan tail) {
  std::vector<uint8_t> bytes(tail.size() + kMostUnitBytes);
  int64_t size = 0;
  for (size_t i = 0; i < tail.size(); i += tail[i] == 0xFF ? 2 : 1) bytes[size++] = tail[i];
  for (int64_t position = 0; position < 8 * size;) {
    const int64_t next = end_of_unit(machine, bytes.data(), position);
    position = next < 0 ? position + 1 : next;
    if (const int64_t left = 8 * size - position; next >= 0 && left >= 0 && left < 8)
      if (std::countr_one(bytes[size - 1]) >= left) return true;
  }
  return false;
}

}  // namespace

bool ends_with_whole_unit(const Machine& machine, ByteSpan interval) {
  constexpr size_t kFewestBytes = 512, kMostBytes = 1 << 15;
  for (size_t length = kFewestBytes; length <= kMostBytes; length *= 4) {
    if (reaches_padding(machine, interval.last(std::min(length, interval.size())))) return true;
    if (length >= interval.size()) break;
  }
  return false;
}

}  // namespace pyflame_vision::io::jpeg
