#include "io/jpeg/decoder/threaded.h"

#include <atomic>

#include "io/jpeg/decoder/decoder.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::io::jpeg {
namespace {

constexpr int64_t kFewestPixelsEach = 1 << 19;
constexpr size_t kBatchBytes = 1 << 20;

PixelRow row_below(PixelRow row, ptrdiff_t bytes) {
  row.data += bytes;
  return row;
}

// Each band jumps to the restart marker before it.
bool decode_in_bands(const Header& header, const JpegOutline& outline, int bands,
                     const PixelRow& first, ptrdiff_t stride) {
  const int height = header.frame().size.height;
  std::atomic<bool> is_sound = true;
  parallel_for(bands, [&](int64_t band) {
    const auto top = static_cast<int>(height * band / bands);
    const Rect region{top, 0, static_cast<int>(height * (band + 1) / bands) - top, first.width};
    Decoder decoder(header, {.region = region, .is_gray = first.channels < 3, .checks_end = false},
                    &outline);
    for (int y = 0; y < region.height; ++y)
      if (!decoder.write(y, row_below(first, (top + y) * stride))) is_sound = false;
  });
  return is_sound;
}

/// The latest two batches of rows of units.
class Batches final : public UnitSource {
 public:
  explicit Batches(const Frame& frame)
      : frame_(frame),
        row_blocks_(size_t{1} * frame.units_across * frame.unit_blocks),
        rows_(static_cast<int>(kBatchBytes / (row_blocks_ * sizeof(Block)) + 1)),
        memory_(Workspace::Use::batches, 2 * sizeof(Block) * rows_ * row_blocks_) {}

  int rows() const { return rows_; }

  bool read(UnitSource& source, int first_row) {
    for (int row = first_row; row < std::min(first_row + rows_, frame_.units_down); ++row) {
      for (int column = 0; column < frame_.units_across;) {
        const auto [blocks, count] = source.take(row, column);
        if (count == 0) return false;
        std::copy_n(blocks, count * frame_.unit_blocks, unit_at(row, column));
        column += count;
      }
    }
    return true;
  }

  Units take(int row, int column) override {
    return {unit_at(row, column), frame_.units_across - column};
  }

 private:
  Block* unit_at(int row, int column) const {
    return memory_.data<Block>() + row % (2 * rows_) * row_blocks_ + column * frame_.unit_blocks;
  }

  const Frame& frame_;
  size_t row_blocks_;
  int rows_;
  Workspace memory_;
};

// The codes take about half of the time. One thread reads the next batch of them, while another
// makes the pixels of the last.
bool decode_in_two_stages(const Header& header, const JpegOutline& outline, const PixelRow& first,
                          ptrdiff_t stride) {
  const Frame& frame = header.frame();
  const size_t end = outline.end_of_codes();
  const std::shared_ptr<const Machine> machine = Machine::of(header.scan(), frame, end);
  Picture picture(frame, 1, Rect::covering(frame.size), first.channels < 3);
  const auto source = sequential_units(header, end, picture.window(), *machine);
  Batches batches(frame);
  std::atomic<bool> is_sound = true;
  for (int row = 0, y = 0; y < frame.size.height && is_sound; row += batches.rows()) {
    // A row of pixels may need the chroma of the next.
    const int ready = row >= frame.units_down ? frame.size.height
                                              : row * frame.components[0].down * kBlockSide - 1;
    parallel_for(2, [&](int64_t stage) {
      if (stage == 0 && !batches.read(*source, row)) is_sound = false;
      for (; stage == 1 && y < ready; ++y)
        if (!picture.write(batches, y, row_below(first, y * stride))) is_sound = false;
    });
  }
  return is_sound;
}

}  // namespace

bool decode_on_threads(const Header& header, const PixelRow& first, ptrdiff_t stride) {
  const Frame& frame = header.frame();
  const int64_t shares = int64_t{frame.size.height} * frame.size.width / kFewestPixelsEach;
  if (frame.is_progressive || shares < 2) return false;
  const auto threads =
      static_cast<int>(std::min<int64_t>({available_threads(), shares, frame.units_down}));
  if (threads < 2) return false;
  const JpegOutline outline = outline_of_jpeg(header.file());
  if (!Decoder::has_regular_markers(header, outline)) return false;
  return outline.restarts >= 4 * threads ? decode_in_bands(header, outline, threads, first, stride)
                                         : decode_in_two_stages(header, outline, first, stride);
}

}  // namespace pyflame_vision::io::jpeg
