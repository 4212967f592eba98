#include "io/jpeg/decoder/bands.h"
#include "io/jpeg/decoder/kernels.h"
#include "io/jpeg/decoder/source.h"
#include "io/jpeg/decoder/workspace.h"

namespace pyflame_vision::io::jpeg {
namespace {

constexpr int8_t kUnsent = -1;
constexpr int kFirstRestart = 0xD0;

/// Holds the coefficients of the window. Of the other blocks it knows only which are not zero.
class ProgressiveUnits final : public UnitSource {
 public:
  ProgressiveUnits(const Header& header, Rect window)
      : header_(header),
        window_(window),
        blocks_(zeros(Workspace::Use::blocks,
                      sizeof(Block) * window.height * window.width * frame_.unit_blocks)),
        known_(zeros(Workspace::Use::masks, sizeof(uint64_t) * unit_count() * frame_.unit_blocks)) {
    for (auto& bits : lowest_bits_) bits.fill(kUnsent);
  }

  bool read_scans() {
    for (int scans = 0; scans < kMostScans && note_bits() && read_scan(); ++scans) {
      const Header::Found found = header_.read_from(next_ - header_.file().data());
      if (found != Header::Found::scan) return found == Header::Found::end && needs_no_smoothing();
    }
    return false;
  }

  Units take(int row, int column) override {
    return {unit_at(row, column), window_.right() - column};
  }

 private:
  static Workspace zeros(Workspace::Use use, size_t bytes) {
    Workspace memory(use, bytes);
    std::memset(memory.data<void>(), 0, bytes);
    return memory;
  }

  size_t unit_count() const { return size_t{1} * frame_.units_across * frame_.units_down; }

  /// Null outside the window.
  Block* unit_at(int row, int column) const {
    row -= window_.top;
    column -= window_.left;
    if (row < 0 || row >= window_.height || column < 0 || column >= window_.width) return nullptr;
    return blocks_.data<Block>() + (ptrdiff_t{row} * window_.width + column) * frame_.unit_blocks;
  }

  /// False unless the scan goes on just where the earlier ones stopped.
  bool note_bits() {
    for (const Scan::Member& member : std::span(scan_.members).first(scan_.count)) {
      auto& bits = lowest_bits_[member.component];
      if (scan_.first != 0 && bits[0] == kUnsent) return false;
      for (int k = scan_.first; k <= scan_.last; ++k) {
        if (bits[k] != (scan_.earlier_bit == 0 ? kUnsent : scan_.earlier_bit)) return false;
        bits[k] = static_cast<int8_t>(scan_.bit);
      }
    }
    return true;
  }

  bool needs_no_smoothing() const {
    return std::ranges::all_of(std::span(lowest_bits_).first(frame_.count), [](const auto& bits) {
      return bits[0] != kUnsent &&
             std::count(&bits[1], &bits[1 + kSmoothedCoefficients], 0) == kSmoothedCoefficients;
    });
  }

  bool read_scan() {
    next_ = header_.file().data() + scan_.start;
    if (scan_.first == 0) return read_levels();
    const Component& component = frame_.components[scan_.members[0].component];
    const BandTable table(scan_.members[0].ac);
    const ReadBand read = band_reader_for(scan_);
    uint64_t* known = known_.data<uint64_t>() + unit_count() * component.first_block;
    const int left = window_.left * component.across, right = window_.right() * component.across;
    return for_each_run([&](int row, int column, int end) {
      for (const int bound : {left, right, end}) {
        const int count = std::min(bound, end) - column;
        if (count <= 0) continue;
        Block* unit = unit_at(row / component.down, column / component.across);
        if (unit != nullptr)
          unit += component.first_block + row % component.down * component.across;
        if (!read(scan_, table, reader_,
                  {count, known, unit, column % component.across, component.across - 1,
                   frame_.unit_blocks}))
          return false;
        known += count;
        column += count;
      }
      return true;
    });
  }

  bool read_levels() {
    std::array<std::optional<BandTable>, 3> tables;
    for (int i = 0; i < scan_.count && scan_.earlier_bit == 0; ++i)
      tables[i].emplace(scan_.members[i].dc);
    return for_each_run([&](int row, int column, int end) {
      for (; column < end; ++column) {
        for (int i = 0; i < scan_.count; ++i) {
          const Component& component = frame_.components[scan_.members[i].component];
          Block* block = nullptr;
          int count = 1;
          if (scan_.count > 1) {
            block = unit_at(row, column);
            count = component.across * component.down;
          } else if (Block* unit = unit_at(row / component.down, column / component.across)) {
            block = unit + row % component.down * component.across + column % component.across;
          }
          for (int b = 0; b < count; ++b) {
            const std::optional<int> bits = next_level_bits(tables[i], levels_[i]);
            if (!bits) return false;
            if (block == nullptr) continue;
            int16_t& level = block[component.first_block + b].at[0];
            level = static_cast<int16_t>(level | *bits << scan_.bit);
          }
        }
        if (reader_.position > reader_.limit) return false;
      }
      return true;
    });
  }

  /// With a table, the leading bits of a block's level. Without, one more.
  std::optional<int> next_level_bits(const std::optional<BandTable>& table, int& level) {
    const uint64_t bits = bits_at(reader_.bytes, reader_.position);
    if (!table) {
      ++reader_.position;
      return static_cast<int>(bits >> 63);
    }
    BandTable::Entry entry = table->at(bits);
    if (entry.bits == 0) entry = table->search(bits);
    reader_.position += entry.bits;
    level +=
        signed_value(static_cast<int>(bits << entry.length >> 1 >> (63 - entry.size)), entry.size);
    if (entry.bits == 0 || level != static_cast<int16_t>(level)) return std::nullopt;
    return level;
  }

  /// Calls `read(row, column, end)` for the part of each row that lies in each restart interval. A
  /// scan of one component counts blocks, and others count units.
  template <class Read>
  bool for_each_run(Read read) {
    Size grid{frame_.units_down, frame_.units_across};
    if (scan_.count == 1) {
      const Size samples = frame_.size_of(frame_.components[scan_.members[0].component]);
      grid = {parts_of(samples.height, kBlockSide), parts_of(samples.width, kBlockSide)};
    }
    const int interval =
        scan_.restart_interval != 0 ? scan_.restart_interval : grid.height * grid.width;
    begin_interval();
    for (int row = 0, left = interval, restarts = 0; row < grid.height; ++row) {
      for (int column = 0; column < grid.width;) {
        if (left == 0) {
          if (end_ - next_ < 2 || next_[1] != kFirstRestart + restarts++ % 8) return false;
          next_ += 2;
          begin_interval();
          left = interval;
        }
        const int count = std::min(left, grid.width - column);
        if (!read(row, column, column + count)) return false;
        column += count;
        left -= count;
      }
    }
    return true;
  }

  /// Copies the codes up to the next marker, and stops there.
  void begin_interval() {
    const uint8_t* marker = kernels_.find_marker(next_, end_);
    const size_t size = marker - next_ + BandReader::kOverrun;
    if (codes_.size() < size) codes_ = Workspace(Workspace::Use::codes, size);
    auto* start = codes_.data<uint8_t>();
    reader_ = {start, 0, 8 * (kernels_.copy_codes(next_, marker, start, start + size) - start), 0};
    next_ = marker;
    levels_ = {};
  }

  Header header_;
  const Frame& frame_ = header_.frame();
  const Scan& scan_ = header_.scan();
  const CodeKernels& kernels_ = code_kernels();
  Rect window_;
  Workspace blocks_;
  /// A mask for each block, a component at a time.
  Workspace known_;
  /// The lowest bit that each coefficient of each component has been sent.
  std::array<std::array<int8_t, kBlockSize>, 3> lowest_bits_;

  const uint8_t* next_ = nullptr;
  const uint8_t* end_ = header_.file().data() + header_.file().size();
  Workspace codes_;
  BandReader reader_{};
  std::array<int, 3> levels_{};
};

}  // namespace

std::unique_ptr<UnitSource> progressive_units(const Header& header, Rect window) {
  auto units = std::make_unique<ProgressiveUnits>(header, window);
  return units->read_scans() ? std::move(units) : nullptr;
}

}  // namespace pyflame_vision::io::jpeg
