// Colours, queues and tasks.

#include <algorithm>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {

Value Compiler::get_handle(const Syntax& node) {
  const bool wse3 = shared_.layout.wse3;
  const Value given = evaluate(node[0]);
  const int64_t n = given.integer;
  const auto handle = [&](Kind kind, int low, int high, bool reserved) {
    integer_from(node.at, given, low, high,
                 join({"on ", shared_.options.arch, ", ", name_of(kind)}));
    if (reserved) refuse(node.at, {name_of(kind), " ", n, " is reserved for memcpy or the system"});
    return known(kind, n);
  };
  const bool reserved_id = (n >= 21 && n <= 23) || n >= 27;
  if (node.text == "@get_color") return handle(Kind::kColor, 0, kColors - 1, reserved_id);
  if (node.text == "@get_local_task_id")
    return handle(Kind::kLocalTaskId, wse3 ? 8 : 0, 30, reserved_id);
  if (node.text == "@get_input_queue")
    return handle(Kind::kInputQueue, 0, kQueues - 1, n == 0 || (wse3 && n == 1));
  if (node.text == "@get_output_queue")
    return handle(Kind::kOutputQueue, 0, wse3 ? kQueues - 1 : 5, n == 0);
  if (!wse3) refuse(node.at, {"only wse3 lets an operation choose its microthread"});
  return handle(Kind::kMicrothread, 0, kQueues - 1, n == 0);
}

Value Compiler::get_data_task_id(const Syntax& node) {
  const Kind source = shared_.layout.wse3 ? Kind::kInputQueue : Kind::kColor;
  return known(Kind::kDataTaskId, evaluate_known(node[0], source).integer);
}

Value Compiler::get_int(const Syntax& node) {
  const Value handle = evaluate(node[0]);
  if (handle.kind() < Kind::kColor || handle.kind() > Kind::kDataTaskId)
    refuse(node.at, {"@get_int needs a colour, queue or ID, not ", name_of(handle.type)});
  note({"@get_int(", name_of(handle.kind()), ")"});
  return known(Kind::kU16, handle.integer);
}

Value Compiler::initialize_queue(const Syntax& node) {
  require(node, Phase::kComptime);
  const Value queue = evaluate(node[0]);
  const Value options = evaluate(node[1]);
  const bool is_input = queue.kind() == Kind::kInputQueue;
  if (!is_input) coerce(node.at, queue, {Kind::kOutputQueue});
  const std::string_view what = name_of(queue.kind());
  if (!is_input && !shared_.layout.wse3) {
    check_members(node, options, what, {});
    return {};
  }
  check_members(node, options, what, {"color"});
  const int64_t color = coerce(node.at, *find_member(options, "color"), {Kind::kColor}).integer;
  auto& colors = is_input ? program_.input_colors : program_.output_colors;
  if (colors[queue.integer] != kNone)
    refuse(node.at, {what, " ", queue.integer, " is initialized twice"});
  if (std::ranges::count(colors, color) != 0)
    refuse(node.at, {"colour ", color, " already has an ", what});
  colors[queue.integer] = static_cast<int>(color);
  return {};
}

Value Compiler::bind_task(const Syntax& node) {
  require(node, Phase::kComptime);
  const bool is_local = node.text == "@bind_local_task";
  const Value task = evaluate_known(node[0], Kind::kTask);
  const Value id = evaluate_known(node[1], is_local ? Kind::kLocalTaskId : Kind::kDataTaskId);
  const auto [parameters, result] = signature(task);
  if (result.kind != Kind::kVoid || parameters.size() != (is_local ? 0 : 1) ||
      (!is_local && !is_number(parameters[0].kind)))
    refuse(node.at, {"a task returns void; a local one takes nothing, and a data task one number"});
  if (!is_local) note({"data task of ", 8 * bytes_of(parameters[0].kind), " bits"});
  for (const Binding& other : bindings_) {
    // On WSE-2 the two kinds of task share one range of IDs; on WSE-3 their ranges do not meet.
    if (other.id.integer == id.integer)
      refuse(node.at,
             {"task ID ", id.integer, " is already bound to '", other.task.syntax->text, "'"});
    if (other.task.syntax == task.syntax && other.task.module == task.module)
      refuse_form(node.at, {"binding a task twice"});
  }
  bindings_.push_back({node.at, task, id});
  return {};
}

Value Compiler::signal_task(const Syntax& node) {
  const Value id = evaluate(node[0]);
  if (node.text == "@activate" || id.kind() != Kind::kDataTaskId)
    coerce(node.at, id, {Kind::kLocalTaskId});
  if (node.text == "@block" && frame_->phase == Phase::kComptime) {
    note({"@block at compile time"});
    spend(node.at, 16);
    blocked_at_start_.emplace_back(node.at, id);
    return {};
  }
  require(node, Phase::kRunTime);
  note({node.text, "(", name_of(id.kind()), ")"});
  const Op op = node.text == "@activate" ? Op::kActivate
                : node.text == "@block"  ? Op::kBlock
                                         : Op::kUnblock;
  code_.emit(node.at, {.op = op, .x = bound_slot(node.at, id)});
  return {};
}

int Compiler::slot_of_id(Position at, const Value& id) const {
  const int number = static_cast<int>(id.integer);
  if (id.kind() == Kind::kLocalTaskId) return number;
  if (!shared_.layout.wse3) return kFirstDataSlot + number;
  if (program_.input_colors[number] == kNone)
    refuse(at, {"input queue ", number, " of this data task is not initialized"});
  return kFirstDataSlot + program_.input_colors[number];
}

int Compiler::bound_slot(Position at, const Value& task_or_id) const {
  const bool is_task = task_or_id.kind() == Kind::kTask;
  for (const auto& [where, task, id] : bindings_)
    if (is_task ? task.syntax == task_or_id.syntax && task.module == task_or_id.module
                : id.type == task_or_id.type && id.integer == task_or_id.integer)
      return slot_of_id(where, id);
  if (is_task) refuse(at, {"task '", task_or_id.syntax->text, "' is not bound to an ID"});
  refuse(at, {"no task is bound to ", name_of(task_or_id.kind()), " ", task_or_id.integer});
}

void Compiler::compile_tasks() {
  for (const auto& [at, id] : blocked_at_start_)
    program_.blocked |= uint64_t{1} << bound_slot(at, id);
  for (const auto& [at, task, id] : bindings_)
    program_.tasks[slot_of_id(at, id)] = compile_entry(task);
}

}  // namespace pyflame_vision::csl
