// Queues, routers, and the operations that send and receive.

#include <algorithm>
#include <utility>

#include "csl/machine/wafer.h"

namespace pyflame_vision::csl {
namespace {

int input_depth(bool wse3, int queue) {
  if (wse3) return queue < 2 ? 8 : 4;
  return queue < 2 ? 6 : queue < 4 ? 4 : 2;
}

int output_depth(bool wse3, int queue) { return wse3 ? 8 : queue == 2 || queue == 3 ? 6 : 2; }

void check_not_shared(const Pe& pe, const Transfer& transfer, int microthread) {
  for (int i = 0; i < std::ssize(pe.transfers); ++i) {
    const Transfer& other = pe.transfers[i];
    if (other.op == nullptr) continue;
    const auto check = [&](const char* what, int ours, int theirs) {
      if (ours != kNone && ours == theirs)
        pe.fault(transfer.at, {what, ours, " is still in use by the ", other.op->name, " at ",
                               other.at.file, ":", other.at.line});
    };
    check("input queue ", transfer.input_queue, other.input_queue);
    check("output queue ", transfer.output_queue, other.output_queue);
    check("microthread ", microthread, i);
  }
}

}  // namespace

Channel& Wafer::channel(Pe& pe, int color) const {
  std::unique_ptr<Channel>& found = pe.channels[color];
  if (found) return *found;
  found = std::make_unique<Channel>();
  if (pe.program->tasks[kFirstDataSlot + color].start != kNone) {
    found->reader = kFirstDataSlot + color;
    found->input.depth = 2;  // On WSE-2 a data task need not name its queue.
  }
  for (int queue = 0; queue < kQueues; ++queue)
    if (pe.program->input_colors[queue] == color)
      found->input.depth = input_depth(layout_.wse3, queue);
  return *found;
}

void Wafer::open_input(Pe& pe, Transfer& transfer, const uint32_t* dsd) {
  const int queue = transfer.input_queue = static_cast<int>(dsd[kDsdQueue]);
  const int color = transfer.input_color = pe.program->input_colors[queue];
  if (color == kNone) pe.fault(transfer.at, {"input queue ", queue, " is not initialized"});
  if (const Entry& task = pe.program->tasks[kFirstDataSlot + color]; task.start != kNone)
    pe.fault(transfer.at, {"input queue ", queue, " is in use by the data task '", task.name, "'"});
}

void Wafer::open_output(Pe& pe, Transfer& transfer, const uint32_t* dsd) {
  const int queue = transfer.output_queue = static_cast<int>(dsd[kDsdQueue]);
  int& color = pe.output_colors[queue];
  if (const int wanted = static_cast<int>(dsd[kDsdColor]); !layout_.wse3 && color != wanted) {
    if (color != kNone || std::ranges::count(pe.output_colors, wanted) != 0)
      pe.fault(transfer.at, {"output queue ", queue, " and colour ", wanted,
                             " do not keep to each other for the whole program"});
    color = wanted;
  }
  if (color == kNone) pe.fault(transfer.at, {"output queue ", queue, " is not initialized"});
  if (const Route route = pe.tile->routes[color]; route.to == 0 || route.from != kRamp)
    pe.fault(transfer.at, {"colour ", color, " has no route from RAMP"});
  transfer.output_color = color;
  channel(pe, color).output.depth = output_depth(layout_.wse3, queue);
  channel(pe, color).sent_at = transfer.at;
}

void Wafer::start_transfer(Pe& pe, Position at, const VectorOp& op) {
  Transfer transfer{&op, at};
  transfer.remaining = resolve_operands(pe, at, op, transfer.operands);
  for (size_t i = 0; i < op.operands.size(); ++i) {
    const auto [kind, reg] = op.operands[i];
    if (kind == Kind::kFabricIn) open_input(pe, transfer, pe.registers() + reg);
    if (kind == Kind::kFabricOut) open_output(pe, transfer, pe.registers() + reg);
    if (is_scalar(kind)) transfer.scalars[i] = pe.registers()[reg];
  }
  const int microthread = !op.async                        ? kQueues
                          : op.microthread != kNone        ? op.microthread
                          : transfer.output_queue != kNone ? transfer.output_queue
                                                           : transfer.input_queue;
  check_not_shared(pe, transfer, microthread);
  pe.transfers.resize(kQueues + 1);
  Transfer& started = pe.transfers[microthread] = transfer;
  // Scalars and wavelets pass through the transfer's own words.
  for (size_t i = 0; i < op.operands.size(); ++i)
    if (op.operands[i].kind != Kind::kMemoryDsd)
      started.operands[i] = {reinterpret_cast<uint8_t*>(&started.scalars[i]), 0};
  const int actor = kFirstMicrothread + microthread;
  if (started.input_color != kNone) channel(pe, started.input_color).reader = actor;
  if (started.output_color != kNone) channel(pe, started.output_color).writer = actor;
  wake(pe, actor);
}

void Wafer::run_transfer(Pe& pe, int actor) {
  Transfer& transfer = pe.transfers[actor - kFirstMicrothread];
  if (transfer.op == nullptr) return;
  const VectorOp& op = *transfer.op;
  Fifo* input = transfer.input_color == kNone ? nullptr : &channel(pe, transfer.input_color).input;
  Fifo* output =
      transfer.output_color == kNone ? nullptr : &channel(pe, transfer.output_color).output;
  int count = transfer.remaining;
  if (input != nullptr) count = std::min(count, input->count);
  if (output != nullptr) count = std::min(count, output->depth - output->count);
  for (int i = 0; i < count; ++i) {
    if (input != nullptr)
      transfer.scalars[op.operands[1].kind == Kind::kFabricIn ? 1 : 2] = input->pop();
    compute_elements(pe, transfer.at, op.function, transfer.operands, 1, schedule_.fuses_fmacs);
    if (output != nullptr) output->push(transfer.scalars[0]);
    if (--transfer.remaining == 0) break;
    for (Elements& operand : transfer.operands) operand.next += operand.step;
  }
  if (count > 0 && input != nullptr) wake(pe, kFirstRouter + transfer.input_color);
  if (count > 0 && output != nullptr) wake(pe, kFirstRouter + transfer.output_color);
  charge(pe, transfer.at, count);
  if (transfer.remaining == 0) finish_transfer(pe, actor);
}

void Wafer::finish_transfer(Pe& pe, int actor) {
  const VectorOp& op = *std::exchange(pe.transfers[actor - kFirstMicrothread].op, nullptr);
  if (op.activate != kNone) signal(pe, Op::kActivate, op.activate);
  if (op.unblock != kNone) signal(pe, Op::kUnblock, op.unblock);
  if (op.async) return;
  // Tasks and commands whose turns came during the wait get new ones.
  for (int slot = 0; slot < kTaskSlots; ++slot)
    if (pe.program->tasks[slot].start != kNone) wake(pe, slot);
  wake(pe, kCommandStream);
  execute(pe, std::exchange(pe.resume_at, kNone));
}

Pe* Wafer::neighbour(const Pe& pe, int direction) {
  const int x = pe.x + (direction == kEast) - (direction == kWest);
  const int y = pe.y + (direction == kSouth) - (direction == kNorth);
  if (x < 0 || x >= layout_.width || y < 0 || y >= layout_.height) return nullptr;
  return &pes_[y * layout_.width + x];
}

void Wafer::run_router(Pe& pe, int color) {
  const Route route = pe.tile->routes[color];
  Channel& here = channel(pe, color);
  Fifo& source = route.from == kRamp ? here.output : here.link;
  if (source.empty()) return;

  // A wavelet moves on only when every direction can take it.
  std::array<Fifo*, kRamp + 1> targets{};
  int count = source.count;
  for (int direction = kWest; direction <= kRamp; ++direction) {
    if ((route.to >> direction & 1) == 0) continue;
    if (direction == kRamp) {
      if (here.input.depth == 0)
        pe.fault(here.sent_at,
                 {"a wavelet arrives on colour ", color, ", which has no input queue"});
      targets[direction] = &here.input;
    } else {
      Pe* next = neighbour(pe, direction);
      if (next == nullptr)
        pe.fault(here.sent_at, {"a wavelet on colour ", color, " leaves the rectangle to the ",
                                kDirectionNames[direction]});
      if (const Route onward = next->tile->routes[color];
          onward.to == 0 || onward.from != (direction ^ 1))
        next->fault(here.sent_at, {"a wavelet arrives on colour ", color,
                                   ", which has no route from ", kDirectionNames[direction ^ 1]});
      Channel& there = channel(*next, color);
      there.sent_at = here.sent_at;
      targets[direction] = &there.link;
    }
    count = std::min(count, targets[direction]->depth - targets[direction]->count);
  }
  if (count == 0) return;

  for (int i = 0; i < count; ++i) {
    const uint32_t wavelet = source.pop();
    for (Fifo* target : targets)
      if (target != nullptr) target->push(wavelet);
  }
  for (int direction = kWest; direction < kRamp; ++direction) {
    if (targets[direction] == nullptr) continue;
    pe.wavelets_sent[direction] += count;
    wake(*neighbour(pe, direction), kFirstRouter + color);
  }
  if (targets[kRamp] != nullptr) wake(pe, here.reader);
  if (route.from == kRamp) {
    wake(pe, here.writer);
  } else {
    wake(*neighbour(pe, route.from), kFirstRouter + color);
  }
}

}  // namespace pyflame_vision::csl
