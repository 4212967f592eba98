// One chain with one size of tile: backwards for what each step needs, then forwards to write it.

#include "cerebras/planning/tiling.h"

#include "cerebras/tables.h"
#include "pyflame_vision/core/overloaded.h"

namespace pyflame_vision::cerebras {
namespace {

bool summarises(const Step& step) {
  return std::holds_alternative<Share>(step.reach) || std::holds_alternative<Whole>(step.reach);
}

struct StepCuts {
  /// What a tile has from the step before, what it reads after any exchange, and what it makes.
  Cuts held;
  Cuts input;
  Cuts output;
  Halos halos = {};
};

class TiledChain {
 public:
  TiledChain(const Chain& chain, const Tiling& tiling, const Room& room, Job& job, bool trial)
      : chain_(chain),
        tiling_(tiling),
        job_(job),
        last_(Cuts::even(tiled_size(chain), tiling.tile)),
        pass_(job,
              {divided_up(chain.input.channels, tiling.channels), std::ssize(last_.rows),
               std::ssize(last_.columns)},
              trial),
        cuts_(chain.steps.size()) {
    for (size_t i = cuts_.size(); i-- > 0;)
      cuts_[i] = cuts_of(chain.steps[i], i + 1 < cuts_.size() ? cuts_[i + 1].held : last_, room);
  }

  int64_t write_steps(bool locates) {
    if (!std::holds_alternative<Sampling>(chain_.steps.front().reach))
      pass_.upload(chain_.from, cuts_[0].held.padded(tiling_.channels),
                   cuts_[0].held.corners(tiling_.channels));
    for (size_t i = 0; i < cuts_.size(); ++i) write(chain_.steps[i], cuts_[i], locates);
    return pass_.bytes_needed();
  }

  void finish() {
    const Step& last = chain_.steps.back();
    PassReport& report = pass_.report();
    report.image = tiled_size(chain_);
    report.tile = tiling_.tile;
    report.wavelets_per_link = std::max(wavelets_[0], wavelets_[1]);
    Destination destination{.extent = Extent::of(last.output)};
    Corners corners = last_.corners(pass_.shape().channels);
    if (const auto* share = std::get_if<Share>(&last.reach)) {
      destination.extent.height *= pass_.tiles().height;
      destination.extent.width *= pass_.tiles().width;
      destination.merge = share->merge;
      destination.divisor = share->divisor;
      corners = {pass_.shape().channels};
    }
    pass_.finish(chain_.images, chain_.to, corners, std::move(destination));
  }

 private:
  StepCuts cuts_of(const Step& step, const Cuts& output, const Room& room) const {
    StepCuts cuts{output, output, output};
    if (const auto* remap = std::get_if<graph::Remap>(&step.reach)) {
      for (Interval& rows : cuts.input.rows) rows = remap->rows.required(rows);
      for (Interval& columns : cuts.input.columns) columns = remap->columns.required(columns);
      if (remap->transpose) cuts.input = {cuts.input.columns, cuts.input.rows, !output.turned};
      cuts.held = cuts.input;
    }
    if (const auto* filter = std::get_if<graph::Filter>(&step.reach)) {
      const Axis axis = filter->axis;
      for (Interval& part : cuts.input.along(axis)) {
        const Rect read = filter->required({part.begin, part.begin, part.size(), part.size()});
        part =
            axis == Axis::y ? Interval{read.top, read.bottom()} : Interval{read.left, read.right()};
      }
      const int block = output.by(axis) == By::row ? job_.grid.height : job_.grid.width;
      cuts.halos = share_overlaps(cuts.input.along(axis), room.halo_exchange ? block : 1);
      cuts.held.along(axis) = cuts.halos.own;
    }
    return cuts;
  }

  void write(const Step& step, const StepCuts& cuts, bool locates) {
    // Tiles that split the channels have no step that changes their number.
    const int64_t channels = pass_.tiles().channels > 1 ? tiling_.channels : step.output.channels;
    const Extent summary{channels, step.output.size.height, step.output.size.width};
    Instruction instruction = std::visit(
        Overloaded{[&](const Pointwise&) {
                     return Instruction{step.kernel, cuts.output.padded(channels)};
                   },
                   [&](const graph::Remap& remap) {
                     return remap_instruction(pass_, remap, cuts.input, cuts.output);
                   },
                   [&](const graph::Filter& filter) {
                     if (cuts.halos.size > 0) exchange(filter.axis, cuts);
                     return filter_instruction(pass_, filter, cuts.input, cuts.output);
                   },
                   [&](const Sampling&) {
                     return sampling_instruction(pass_, chain_, job_, channels, cuts.output,
                                                 locates);
                   },
                   [&](const Share&) {
                     return Instruction{
                         step.kernel, summary,
                         upload_coverage(pass_, cuts.input, Rect::covering(tiled_size(chain_)))};
                   },
                   [&](const Whole&) {
                     return Instruction{step.kernel, summary};
                   }},
        step.reach);
    if (step.operand) upload_operand(*step.operand, cuts.output, instruction);
    instruction.arguments.insert(instruction.arguments.end(), step.arguments.begin(),
                                 step.arguments.end());
    pass_.add(std::move(instruction));
  }

  void exchange(Axis axis, const StepCuts& cuts) {
    Instruction instruction = exchange_instruction(pass_, axis, cuts.halos, cuts.input);
    wavelets_[cuts.input.by(axis) == By::row ? 0 : 1] += instruction.scratch_words / 4;
    pass_.add(std::move(instruction));
  }

  void upload_operand(const StepOperand& operand, const Cuts& cuts, Instruction& instruction) {
    const int64_t channels = operand.shared ? 1 : instruction.output.channels;
    const int64_t per_slab = operand.shared ? 0 : channels;
    const bool by_pixel = operand.row_length == 0;
    const Extent box = by_pixel ? cuts.padded(channels) : Extent{channels, 1, operand.row_length};
    instruction.operand =
        pass_.upload(operand.view, box, by_pixel ? cuts.corners(per_slab) : Corners{per_slab});
    instruction.operand_stride = operand.shared ? 0 : box.height * box.width;
    if (operand.covers) instruction.arguments = upload_coverage(pass_, cuts, *operand.covers);
  }

  const Chain& chain_;
  Tiling tiling_;
  Job& job_;
  Cuts last_;
  PassBuilder pass_;
  std::vector<StepCuts> cuts_;
  /// On a link that runs north and south, and on one that runs east and west.
  std::array<int64_t, 2> wavelets_{};
};

}  // namespace

Size tiled_size(const Chain& chain) {
  const std::vector<Step>& steps = chain.steps;
  if (!summarises(steps.back())) return steps.back().output.size;
  return steps.size() > 1 ? steps[steps.size() - 2].output.size : chain.input.size;
}

int64_t bytes_for_tile(const Chain& chain, const Tiling& tiling, const Room& room, Job& job,
                       bool exact) {
  return TiledChain(chain, tiling, room, job, /*trial=*/true).write_steps(exact);
}

void add_pass(const Chain& chain, const Tiling& tiling, const Room& room, Job& job) {
  TiledChain tiled(chain, tiling, room, job, /*trial=*/false);
  tiled.write_steps(/*locates=*/true);
  tiled.finish();
}

}  // namespace pyflame_vision::cerebras
