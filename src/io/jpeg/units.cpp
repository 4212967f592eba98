#include "io/jpeg/units.h"

#include <algorithm>

namespace pyflame_vision::io {
namespace {

// Most files have the standard's example tables, so each thread keeps the last that it built.
template <class Table>
std::shared_ptr<const Table> table_in(JHUFF_TBL* const* tables, int slot) {
  HuffmanSpec spec{};
  std::copy_n(tables[slot]->bits + 1, 16, spec.counts.begin() + 1);
  std::copy_n(tables[slot]->huffval, spec.symbols.size(), spec.symbols.begin());
  thread_local std::array<std::shared_ptr<const Table>, NUM_HUFF_TBLS> latest;
  if (!latest[slot] || latest[slot]->spec() != spec) latest[slot] = std::make_shared<Table>(spec);
  return latest[slot];
}

// Decoding that starts anywhere falls into step with the codes, and within a few units with those.
bool reaches_padding(const UnitCoding& coding, ByteSpan tail) {
  std::vector<uint8_t> bytes(tail.size() + kMostUnitBytes);
  int64_t size = 0;
  for (size_t i = 0; i < tail.size(); i += tail[i] == 0xFF ? 2 : 1) bytes[size++] = tail[i];
  for (int64_t position = 0; position < 8 * size;) {
    const int64_t next = coding.decode(bytes.data(), position, nullptr);
    position = next < 0 ? position + 1 : next;
    if (const int64_t left = 8 * size - position; next >= 0 && left >= 0 && left < 8)
      if (std::countr_one(bytes[size - 1]) >= left) return true;
  }
  return false;
}

}  // namespace

UnitCoding::UnitCoding(const jpeg_decompress_struct& started) {
  for (int c = 0; c < started.comps_in_scan; ++c) {
    dc_[c] = table_in<DcTable>(started.dc_huff_tbl_ptrs, started.cur_comp_info[c]->dc_tbl_no);
    ac_[c] = table_in<AcTable>(started.ac_huff_tbl_ptrs, started.cur_comp_info[c]->ac_tbl_no);
  }
  for (const int c : std::span(started.MCU_membership, started.blocks_in_MCU))
    blocks_.push_back({dc_[c].get(), ac_[c].get(), &predictors_[c]});
}

bool ends_with_whole_unit(const jpeg_decompress_struct& started, ByteSpan interval) {
  constexpr size_t kFewestBytes = 512, kMostBytes = 1 << 15;
  const UnitCoding coding(started);
  for (size_t length = kFewestBytes; length <= kMostBytes; length *= 4) {
    if (reaches_padding(coding, interval.last(std::min(length, interval.size())))) return true;
    if (length >= interval.size()) break;
  }
  return false;
}

}  // namespace pyflame_vision::io
