#include "io/jpeg/decoder/sequential/machine.h"

#include "core/block_pool.h"

namespace pyflame_vision::io::jpeg {
namespace {

constexpr int kStatesPerBlock = 2 * kBlockSize;
constexpr int kEightsPerState = sizeof(State) / 8;
/// From anywhere after the first coefficient, this leads past the last.
constexpr int kEndAdvance = 63 * kEightsPerState;
static_assert(kEndAdvance < 256);
struct TableSpan {
  /// In bytes from the first state.
  size_t offset = 0;
  int index_bits = 0;

  size_t end() const { return offset + (sizeof(Entry) << index_bits); }
};

TableSpan table_after(size_t end, int index_bits) {
  return {(end + 63) / 64 * 64 + 64 - index_bits, index_bits};
}

/// The tables of one list of codes.
struct ListTables {
  CodeList list;
  bool is_dc;
  TableSpan singles;
  TableSpan with_leads;
};

/// The codes that an index starts with.
struct Prefix {
  int code_bits = 0;
  int bits = 0;
  int places = 0;
  std::array<int8_t, Entry::kLeads> leads{};
};

/// `head` is the code's bits and the one after them, which is the sign of its value.
[[gnu::always_inline]] inline Entry entry_for(const Prefix& prefix, Code code, bool is_dc,
                                              int head) {
  const int size = code.symbol & 15;
  const int zeros = code.symbol >> 4;
  const bool ends_block = !is_dc && size == 0 && zeros != 15;
  const int negative = head % 2 == 0 ? (1 << size) - 1 : 0;
  Entry entry{
      {},
      static_cast<uint8_t>(prefix.bits + code.length + size),
      static_cast<uint8_t>(ends_block ? kEndAdvance
                                      : kEightsPerState * (prefix.places + zeros + 1)),
      static_cast<uint16_t>(-((prefix.code_bits << code.length | head / 2) << size) - negative)};
  std::memcpy(entry.leads, prefix.leads.data(), Entry::kLeads);
  return entry;
}

/// Fills the entries that start with `prefix`. Only the last code's sign has to be in the index:
/// its value is read from the stream. Where no further code is, they get `otherwise`.
struct TableFiller {
  const ListTables& tables;
  int most_places;

  void fill(const Prefix& prefix, int spare, Entry otherwise, Entry* out) const {
    Entry* const end = out + (1 << spare);
    for_each_code(tables.list, spare - 1, [&](int bits, Code code) {
      const int size = code.symbol & 15;
      const int places = prefix.places + (code.symbol >> 4) + 1;
      const int left = spare - code.length - size;
      if (size == 0 || size > 7 || places > most_places || left < 3) {
        const bool fits = prefix.bits + code.length + size <= Entry::kMostBits;
        if (!fits && prefix.bits == 0) otherwise.advance = 1;
        for (int sign = 0; sign < 2; ++sign)
          out = std::fill_n(
              out, 1 << (spare - 1 - code.length),
              fits ? entry_for(prefix, code, tables.is_dc, 2 * bits + sign) : otherwise);
        return;
      }
      Prefix longer{(prefix.code_bits << code.length | bits) << size,
                    prefix.bits + code.length + size, places, prefix.leads};
      for (int value = 0; value < 1 << size; ++value, ++longer.code_bits, out += 1 << left) {
        longer.leads[places - 1] = static_cast<int8_t>(signed_value(value, size));
        fill(longer, left, entry_for(prefix, code, false, 2 * bits + (value >> (size - 1))), out);
      }
    });
    std::fill(out, end, otherwise);
  }
};

/// The index of the tables that have leads, or 0 for none.
int lead_bits_for(size_t bytes) {
  return bytes >= 48'000 ? 11 : bytes >= 12'000 ? 10 : bytes >= 2'000 ? 9 : 0;
}

}  // namespace

std::shared_ptr<const Machine> Machine::of(const Scan& scan, const Frame& frame, size_t bytes) {
  std::array<BlockCodes, kMostUnitBlocks> blocks;
  std::string key;
  key.reserve(1024);
  for (int c = 0; c < frame.count; ++c) {
    const Component& component = frame.components[c];
    const BlockCodes codes{scan.members[c].dc, scan.members[c].ac};
    std::fill_n(&blocks[component.first_block], component.across * component.down, codes);
    key += static_cast<char>(component.across * component.down);
    for (const CodeList& list : {codes.dc, codes.ac}) {
      key.append(reinterpret_cast<const char*>(list.counts), 16);
      key.append(reinterpret_cast<const char*>(list.symbols), list.size());
    }
  }
  thread_local struct {
    std::string key;
    size_t bytes = 0;
    std::shared_ptr<const Machine> machine;
  } latest;
  const bool is_known = key == latest.key;
  if (is_known) bytes += latest.bytes;
  if (!is_known || lead_bits_for(bytes) != lead_bits_for(latest.bytes)) {
    latest.machine = std::make_shared<Machine>(std::span(blocks).first(frame.unit_blocks), bytes);
    latest.key = std::move(key);
  }
  latest.bytes = bytes;
  return latest.machine;
}

Machine::Machine(std::span<const BlockCodes> blocks, size_t bytes) {
  const int lead_bits = lead_bits_for(bytes);
  const int single_bits = lead_bits != 0 ? 9 : 8;
  std::array<ListTables, kMostLists> lists;
  int count = 0;
  size_t size = blocks.size() * kStatesPerBlock * sizeof(State);
  const auto tables_of = [&](CodeList list, bool is_dc) -> const ListTables& {
    for (int i = 0; i < count; ++i)
      if (lists[i].list == list) return lists[i];
    const TableSpan singles = table_after(size, is_dc ? 8 : single_bits);
    const TableSpan with_leads =
        is_dc || lead_bits == 0 ? singles : table_after(singles.end(), lead_bits);
    size = with_leads.end();
    return lists[count++] = {list, is_dc, singles, with_leads};
  };
  for (const BlockCodes& block : blocks) {
    tables_of(block.dc, true);
    tables_of(block.ac, false);
  }

  memory_ = allocate_block(size);
  const auto entries = [&](TableSpan table) {
    return reinterpret_cast<Entry*>(static_cast<char*>(memory_.get()) + table.offset);
  };
  for (int i = 0; i < count; ++i) {
    const ListTables& list = lists[i];
    searches_[i] = CodeSearch(list.list);
    is_dc_[i] = list.is_dc;
    const auto fill = [&](TableSpan table, int most_places) {
      const Entry search{{}, 0, static_cast<uint8_t>(table.index_bits), static_cast<uint16_t>(i)};
      TableFiller{list, most_places}.fill({}, table.index_bits, search, entries(table));
    };
    fill(list.singles, 0);
    if (list.with_leads.offset != list.singles.offset) fill(list.with_leads, Entry::kLeads);
  }

  const auto first_of = [&](size_t block) {
    State* state = static_cast<State*>(memory_.get()) + block * kStatesPerBlock;
    *state = {entries(tables_of(blocks[block].dc, true).singles), state, 0, 0};
    return state;
  };
  for (size_t b = 0; b < blocks.size(); ++b) {
    State* states = first_of(b);
    const ListTables& ac = tables_of(blocks[b].ac, false);
    // Where leads could fill the block, the code after them may be the next block's.
    for (int done = 1; done < kBlockSize; ++done)
      states[done] = {entries(done + Entry::kLeads < kBlockSize ? ac.with_leads : ac.singles),
                      &states[done], 0, done};
    const State* next = first_of((b + 1) % blocks.size());
    std::fill(states + kBlockSize, states + kStatesPerBlock,
              State{next->table, next, sizeof(Block), 0});
  }
}

bool Machine::step(const uint8_t* bytes, Lane& lane) const {
  const uint64_t bits = bits_at(bytes, lane.position);
  Entry entry = lane.state->entry(bits);
  if (entry.bits == 0) {
    const Code code = searches_[entry.bias].find(bits, entry.advance);
    if (code.length == 0) return false;
    entry = entry_for({}, code, is_dc_[entry.bias], static_cast<int>(bits >> (63 - code.length)));
  }
  std::copy_n(entry.leads, Entry::kLeads, lane.state->place_in(lane.block));
  lane.state = lane.state->after(entry, lane.block);
  lane.state->place_in(lane.block)[-1] = entry.last(bits, entry.bits);
  lane.position += entry.bits;
  return true;
}

}  // namespace pyflame_vision::io::jpeg
