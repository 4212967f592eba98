// Turns, tasks and the command stream.

#include "csl/machine/wafer.h"

namespace pyflame_vision::csl {
namespace {

constexpr int64_t kMostWaferBytes = int64_t{2} << 30;
/// What a turn costs, in steps of about an instruction's time.
constexpr int64_t kTurnSteps = 50;
constexpr int64_t kWaferStepsPerPeSteps = 16;

std::vector<Pe> make_pes(const Layout& layout) {
  int64_t bytes = 0;
  for (const Tile& tile : layout.tiles) {
    const Program& program = layout.programs[tile.program];
    bytes +=
        sizeof(Pe) + program.memory.size() + 4 * (program.fixed.size() + program.local_registers);
    for (const Route& route : tile.routes)
      if (route.to != 0) bytes += sizeof(Channel) + sizeof(Transfer) * (kQueues + 1);
  }
  if (bytes > kMostWaferBytes)
    refuse({layout.width, "x", layout.height, " PEs need ", bytes,
            " bytes, but the interpreter's limit is ", kMostWaferBytes});
  std::vector<Pe> pes(layout.tiles.size());
  for (int i = 0; i < std::ssize(pes); ++i) {
    Pe& pe = pes[i];
    const Program& program = layout.programs[layout.tiles[i].program];
    pe.x = i % layout.width;
    pe.y = i / layout.width;
    pe.program = &program;
    pe.tile = &layout.tiles[i];
    pe.register_file.resize(program.fixed.size() + program.local_registers);
    std::copy(program.fixed.rbegin(), program.fixed.rend(), pe.register_file.begin());
    pe.memory = program.memory;
    pe.blocked = program.blocked;
    pe.output_colors = program.output_colors;
  }
  return pes;
}

}  // namespace

Wafer::Wafer(const Layout& layout, Schedule schedule)
    : layout_(layout),
      schedule_(schedule),
      pes_(make_pes(layout)),
      scheduler_(schedule, pes_.size() * kActors) {}

void Wafer::send(const std::shared_ptr<const Command>& command) {
  const Region& region = command->region;
  for (int y = region.y; y < region.y + region.height; ++y) {
    for (int x = region.x; x < region.x + region.width; ++x) {
      Pe& pe = pes_[y * layout_.width + x];
      pe.commands.push_back(command);
      wake(pe, kCommandStream);
      if (command->bits != 0) ++open_copies_;
    }
  }
}

void Wafer::finish_copies() {
  while (open_copies_ > 0 && !scheduler_.idle()) take_turn();
  if (open_copies_ > 0) report_deadlock();
}

void Wafer::finish() {
  while (!scheduler_.idle()) take_turn();
  report_deadlock();
}

void Wafer::wake(const Pe& pe, int actor) {
  if (actor != kNone) scheduler_.wake((pe.y * layout_.width + pe.x) * kActors + actor);
}

void Wafer::take_turn() {
  const uint32_t next = scheduler_.next();
  Pe& pe = pes_[next / kActors];
  const int actor = static_cast<int>(next % kActors);
  if (actor < kTaskSlots) return run_task(pe, actor);
  if (actor < kFirstRouter) return run_transfer(pe, actor);
  if (actor < kCommandStream) return run_router(pe, actor - kFirstRouter);
  run_command(pe);
}

void Wafer::charge(Pe& pe, Position at, int64_t steps) {
  pe.steps += steps + kTurnSteps;
  steps_ += steps + kTurnSteps;
  const int64_t limit = schedule_.step_limit;
  if (pe.steps > limit || steps_ / kWaferStepsPerPeSteps > limit)
    pe.fault(at, {"still running after the limit of ", limit, " steps; it may loop for ever"});
}

void Wafer::run_task(Pe& pe, int slot) {
  const uint64_t bit = uint64_t{1} << slot;
  const Entry& task = pe.program->tasks[slot];
  if (pe.resume_at != kNone || (pe.blocked & bit) != 0 || task.start == kNone) return;
  if (slot < kFirstDataSlot) {
    if ((pe.activated & bit) == 0) return;
    pe.activated &= ~bit;
  } else {
    const int color = slot - kFirstDataSlot;
    Fifo& input = channel(pe, color).input;
    if (input.empty()) return;
    pe.registers()[0] = integer_in(input.pop(), task.parameters[0]);
    wake(pe, kFirstRouter + color);
    if (!input.empty()) wake(pe, slot);
  }
  execute(pe, task.start);
}

void Wafer::signal(Pe& pe, Op op, int slot) {
  const uint64_t bit = uint64_t{1} << slot;
  if (op == Op::kBlock) {
    pe.blocked |= bit;
    return;
  }
  if (op == Op::kActivate) pe.activated |= bit;
  if (op == Op::kUnblock) pe.blocked &= ~bit;
  wake(pe, slot);
}

void Wafer::run_command(Pe& pe) {
  if (pe.resume_at != kNone || pe.launched != nullptr || pe.commands.empty()) return;
  const std::shared_ptr<const Command> command = std::move(pe.commands.front());
  pe.commands.pop_front();
  pe.steps = steps_ = 0;
  if (command->bits != 0) {
    copy(pe, *command);
    --open_copies_;
    return wake(pe, kCommandStream);
  }
  const Entry& function = pe.program->functions.at(command->name);
  for (size_t i = 0; i < function.parameters.size(); ++i)
    pe.registers()[i] = integer_in(command->arguments[i], function.parameters[i]);
  pe.launched = &function;
  execute(pe, function.start);
}

void Wafer::copy(Pe& pe, const Command& command) {
  const uint32_t address = pe.registers()[pe.program->arrays.at(command.name)];
  const Object& object = pe.program->objects[pe.program->object_at(address)];
  const int size = command.bits / 8;
  if (const size_t room = (object.end - address) / size; command.count > room)
    pe.fault(layout_.names.at(command.name).at,
             {"a copy of ", static_cast<int64_t>(command.count), " elements is out of bounds for '",
              command.name, "', which has ", static_cast<int64_t>(room)});
  const Region& region = command.region;
  const size_t first = ((pe.y - region.y) * region.width + pe.x - region.x) * command.count;
  uint8_t* elements = pe.memory.data() + address;
  for (size_t i = 0; i < command.count; ++i) {
    if (command.source != nullptr) {
      write_element(elements + i * size, command.source[first + i], size);
    } else {
      command.target[first + i] = read_element(elements + i * size, size);
    }
  }
}

}  // namespace pyflame_vision::csl
