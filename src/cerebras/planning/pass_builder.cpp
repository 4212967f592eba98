#include "cerebras/planning/pass_builder.h"

#include <algorithm>

#include "cerebras/planning/work.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::cerebras {
namespace {

// As pe.csl reads them.
constexpr int64_t kParcelHeader = 2;
constexpr int64_t kStepHeader = 10;

/// Tiles are made small enough for strips of this length. A longer one gains less and less.
constexpr int64_t kLeastLanes = 64;

/// The values that a step takes in strips: those of one channel, or all that a filter makes.
int64_t strip_span(const Instruction& step, const Extent& input) {
  return step.kernel == Kernel::filter ? step.output.count() : input.height * input.width;
}

}  // namespace

std::vector<int64_t> multiples(int64_t count, int64_t step) {
  std::vector<int64_t> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = i * step;
  return values;
}

void refuse_size(std::string_view what, int64_t needed, const Budget& budget) {
  fail(kOp, "a PE's memory is exceeded: the smallest tile of ", what, " needs ", needed,
       " bytes, and only ", budget.bytes, " are available");
}

PassBuilder::PassBuilder(Job& job, const Extent& tiles, bool trial)
    : job_(job), makes_tables_(job.has_tables && !trial), pass_{.tiles = tiles} {
  pass_.words = kParcelHeader;
}

Window PassBuilder::window_on(const View& view, const Extent& box, const Corners& corners) const {
  const Extent& plane = job_.planes[view.plane].shape;
  const int64_t area = plane.height * plane.width;
  const auto scaled = [](std::vector<int64_t> starts, int64_t stride, int64_t tiles) {
    starts.resize(tiles);
    for (int64_t& start : starts) start *= stride;
    return starts;
  };
  Window window{view.plane, view.roll};
  window.by_slab = multiples(tiles().channels, corners.channels_per_slab * area);
  window.by_row = corners.turned ? scaled(corners.lefts, 1, tiles().height)
                                 : scaled(corners.tops, plane.width, tiles().height);
  window.by_column = corners.turned ? scaled(corners.tops, plane.width, tiles().width)
                                    : scaled(corners.lefts, 1, tiles().width);
  const int64_t origin = view.channel * area + view.top * plane.width + view.left;
  for (int64_t c = 0; c < box.channels; ++c)
    for (int64_t y = 0; y < box.height; ++y)
      for (int64_t x = 0; x < box.width; ++x)
        window.pattern.push_back(origin + c * area + y * plane.width + x);
  return window;
}

int64_t PassBuilder::upload(const View& view, const Extent& box, const Corners& corners,
                            int64_t pieces, const Edit& edit) {
  const int64_t address = pass_.words;
  if (address == kParcelHeader) {
    shape_ = box;
    pass_.report.window = {static_cast<int>(box.height), static_cast<int>(box.width)};
  }
  pass_.words += pieces * box.count();
  if (makes_tables_) {
    pass_.windows.push_back(window_on(view, box, corners));
    pass_.windows.back().piece_count = pieces;
    if (edit) edit(pass_.windows.back());
  }
  return address;
}

int64_t PassBuilder::upload_tables(int64_t rows, int64_t columns, int64_t words,
                                   const std::function<void(std::span<float>)>& fill) {
  if (!makes_tables_) return upload({}, {1, 1, words}, {});
  Plane plane{{1, rows, columns * words}};
  plane.table.resize(Tensor::checked_bytes({rows, columns, words}, DType::float32) / sizeof(float));
  fill(plane.table);
  return upload({job_.add(std::move(plane))}, {1, 1, words},
                {0, multiples(rows, 1), multiples(columns, words)});
}

int64_t PassBuilder::upload_table(By by, int64_t words, const Fill& fill) {
  const int64_t rows = by == By::row ? tiles().height : 1;
  const int64_t columns = by == By::column ? tiles().width : 1;
  return upload_tables(rows, columns, words, [&](std::span<float> all) {
    for (int64_t i = 0; i < rows * columns; ++i) fill(i, all.subspan(i * words, words));
  });
}

int64_t PassBuilder::upload_whole_table(int64_t words,
                                        const std::function<void(std::span<float>)>& fill) {
  return upload_tables(tiles().height, tiles().width, words, fill);
}

int64_t PassBuilder::upload_constants(const std::vector<float>& values) {
  const Extent shape{1, 1, std::ssize(values)};
  return upload({makes_tables_ ? job_.add({.shape = shape, .table = values}) : 0}, shape, {});
}

void PassBuilder::add(Instruction instruction) {
  const Extent input = std::exchange(shape_, instruction.output);
  steps_.push_back({std::move(instruction), input});
}

int64_t PassBuilder::script_words() const {
  int64_t words = kStepHeader;
  for (const Placed& step : steps_) words += kStepHeader + std::ssize(step.instruction.arguments);
  return words;
}

// The first step's input is in the parcel.
int64_t PassBuilder::words_held(const Placed& step) const {
  return (&step == &steps_.front() ? 0 : step.input.count()) + step.instruction.scratch_words +
         step.instruction.output.count();
}

// Strips are as long as the free memory allows, and of about one length.
int64_t PassBuilder::lanes_of(const Placed& step, int64_t work_words) const {
  const int rows = info_of(step.instruction.kernel).scratch_rows;
  const int64_t span = strip_span(step.instruction, step.input);
  if (rows == 0 || span == 0) return 0;
  return divided_up(span, divided_up(span, (work_words - words_held(step)) / rows));
}

// Results take turns at the two ends of the memory after the parcel, with scratch between them.
int64_t PassBuilder::bytes_needed() const {
  const int64_t parcel = pass_.words + script_words();
  int64_t work = 0;
  for (const Placed& step : steps_) {
    const int64_t lanes = std::min(strip_span(step.instruction, step.input), kLeastLanes);
    work = std::max(work, words_held(step) + info_of(step.instruction.kernel).scratch_rows * lanes);
  }
  return Budget::bytes_for(std::max({parcel, shape_.count(), divided_up(parcel + work, 2)}));
}

std::vector<float> PassBuilder::script() const {
  const int64_t parcel = pass_.words + script_words();
  const int64_t top = Budget{bytes_needed()}.memory_words();
  std::vector<float> words;
  const auto write = [&](const Instruction& step, const Extent& input, bool low, int64_t lanes) {
    const int64_t next = pass_.words + std::ssize(words) + kStepHeader + std::ssize(step.arguments);
    const int64_t target = low ? parcel : top - step.output.count();
    const int64_t scratch = parcel + (low ? step.output : input).count();
    for (const int64_t word :
         {static_cast<int64_t>(step.kernel), next, target, scratch, lanes, step.operand,
          step.operand_stride, input.channels, input.height, input.width})
      words.push_back(static_cast<float>(word));
    for (const double argument : step.arguments) words.push_back(static_cast<float>(argument));
  };
  for (size_t i = 0; i < steps_.size(); ++i)
    write(steps_[i].instruction, steps_[i].input, i % 2 == 0, lanes_of(steps_[i], top - parcel));
  write({Kernel::end, {}}, shape_, true, 0);
  return words;
}

void PassBuilder::estimate_work() {
  const int64_t parcel = pass_.words + script_words();
  const int64_t work_words = Budget{bytes_needed()}.memory_words() - parcel;
  // The script's words are converted to integers, and the parcel and the result are copied.
  Work work{static_cast<double>(script_words()), static_cast<double>(parcel + shape_.count()), 2};
  for (const Placed& step : steps_)
    work += work_of(step.instruction, step.input, lanes_of(step, work_words));
  PassReport& summary = pass_.report;
  summary.scalar_operations_per_pe = static_cast<int64_t>(work.scalar);
  summary.vector_operations_per_pe = static_cast<int64_t>(work.vector);
  summary.vector_starts_per_pe = static_cast<int64_t>(work.starts);
  summary.operations_per_pe = summary.scalar_operations_per_pe + summary.vector_operations_per_pe;
}

// Tiles fill the seats in order.
void PassBuilder::seat_in_order(const std::function<bool(const Tile&)>& wanted) {
  const int64_t pes = int64_t{job_.grid.height} * job_.grid.width;
  int64_t seated = wanted || makes_tables_ ? 0 : tiles().count();
  for (int64_t number = seated; number < tiles().count(); ++number) {
    if (wanted && !wanted(Tile::numbered(number, tiles()))) continue;
    ++seated;
    if (makes_tables_) pass_.seats.push_back(number);
  }
  pass_.report.rounds = divided_up(seated, pes);
  if (makes_tables_) pass_.seats.resize(pass_.report.rounds * pes, -1);
}

// Tiles that swap halos must sit as they lie, in blocks. A round takes as many blocks as fit.
void PassBuilder::seat_in_blocks() {
  const auto [rows, columns] = job_.grid;
  const Extent& all = tiles();
  const Extent block{1, std::min<int64_t>(all.height, rows), std::min<int64_t>(all.width, columns)};
  const Extent blocks{all.channels, divided_up(all.height, rows), divided_up(all.width, columns)};
  const Extent places{1, rows / block.height, columns / block.width};
  pass_.report.rounds = divided_up(blocks.count(), places.count());
  if (!makes_tables_) return;
  Tensor::checked_bytes({pass_.report.rounds, rows, columns}, DType::int64);
  pass_.seats.assign(pass_.report.rounds * rows * columns, -1);
  for (int64_t number = 0; number < all.count(); ++number) {
    const Tile tile = Tile::numbered(number, all);
    const auto [round, down, across] = Tile::numbered(
        (tile.slab * blocks.height + tile.row / rows) * blocks.width + tile.column / columns,
        places);
    const int64_t y = down * block.height + tile.row % rows;
    pass_.seats[(round * rows + y) * columns + across * block.width + tile.column % columns] =
        number;
  }
}

void PassBuilder::finish(int64_t images, const View& to, const Corners& corners,
                         Destination destination, const std::function<bool(const Tile&)>& wanted) {
  PYFLAME_VISION_ASSERT(!steps_.empty());
  PassReport& summary = pass_.report;
  summary.bytes_per_pe = bytes_needed();
  for (const auto& [step, input] : steps_) {
    include(job_.kernels, step.kernel);
    summary.steps.emplace_back(info_of(step.kernel).name);
  }
  estimate_work();

  const int64_t script_address = upload_constants(script());
  if (makes_tables_) {
    upload_constants({static_cast<float>(pass_.words), static_cast<float>(script_address)});
    pass_.words -= kParcelHeader;  // It was counted from the start.
    std::rotate(pass_.windows.begin(), pass_.windows.end() - 1, pass_.windows.end());
    destination.window = window_on(to, shape_, corners);
  }
  destination.tile = shape_;
  pass_.result = std::move(destination);
  pass_.images = images;
  summary.wavelets_per_link == 0 ? seat_in_order(wanted) : seat_in_blocks();

  const int64_t seats = summary.rounds * job_.grid.height * job_.grid.width;
  summary.tiles = {static_cast<int>(tiles().height), static_cast<int>(tiles().width)};
  summary.slabs = static_cast<int>(tiles().channels);
  summary.tile_channels = static_cast<int>(shape_.channels);
  summary.uploaded_bytes = 4 * pass_.words * seats;
  summary.downloaded_bytes = 4 * shape_.count() * seats;
  job_.passes.push_back(std::move(pass_));
}

}  // namespace pyflame_vision::cerebras
