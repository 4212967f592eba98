#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {

bool Compiler::execute(const Syntax& node) {
  descend(node.at);
  const int mark = code_.mark();
  bool returns = false;
  switch (node.kind) {
    case Syntax::kAbsent: break;
    case Syntax::kConst:
    case Syntax::kVar: declare_variable(node); break;
    case Syntax::kBlock: returns = execute_block(node); break;
    case Syntax::kIf: returns = execute_if(node); break;
    case Syntax::kWhile: execute_while(node); break;
    case Syntax::kFor: execute_for(node); break;
    case Syntax::kAssign: execute_assignment(node); break;
    case Syntax::kReturn:
      execute_return(node);
      returns = true;
      break;
    default:
      if (const Value result = evaluate(node); result.kind() != Kind::kVoid)
        refuse(node.at, {"the result, of type ", name_of(result.type), ", is not used"});
  }
  if (node.kind != Syntax::kConst && node.kind != Syntax::kVar) code_.release(mark);
  --depth_;
  return returns;
}

bool Compiler::execute_block(const Syntax& node) {
  const size_t outer = frame_->local_order.size();
  bool returns = false;
  for (const Syntax& statement : node.children) returns |= execute(statement);
  forget_locals(outer);
  return returns;
}

void Compiler::forget_locals(size_t keep) {
  for (auto& order = frame_->local_order; order.size() > keep; order.pop_back())
    frame_->locals.erase(order.back());
}

bool Compiler::execute_if(const Syntax& node) {
  const Value condition = evaluate_as(node[0], {Kind::kBool});
  note({condition.known ? "compile-time" : "run-time", " if"});
  if (node[1].kind != Syntax::kBlock) note({"if without braces"});
  if (condition.known) return execute(node[condition.integer != 0 ? 1 : 2]);
  const int to_else = code_.jump_unless(node.at, condition);
  const bool then_returns = execute(node[1]);
  const bool skips_else = node[2].present() && !then_returns;
  const int to_end = skips_else ? code_.emit(node.at, {Op::kJump}) : kNone;
  code_.land(to_else);
  const bool else_returns = execute(node[2]);
  if (skips_else) code_.land(to_end);
  return then_returns && else_returns;
}

void Compiler::execute_while(const Syntax& node) {
  if (frame_->phase != Phase::kRunTime) refuse_form(node.at, {"while at compile time"});
  note({node[1].present() ? "while with a continue expression" : "while"});
  const int top = code_.label();
  const int to_end = code_.jump_unless(node.at, evaluate_as(node[0], {Kind::kBool}));
  execute(node[2]);
  execute(node[1]);
  code_.emit(node.at, {.op = Op::kRepeat, .x = top, .y = code_.size() - top + 1});
  code_.land(to_end);
}

void Compiler::execute_for(const Syntax& node) {
  const Syntax& range = node[0];
  if (range.kind != Syntax::kBuiltin || range.text != "@range" || range.children.size() != 2)
    refuse_form(node.at, {"a for over anything but @range(type, count)"});
  const Type type = evaluate_type(range[0]);
  if (!is_integer(type.kind)) refuse(range.at, {"@range needs an integer type"});
  Value limit = evaluate(range[1], type);
  if (limit.known && is_integer(limit.kind())) limit.type = {Kind::kAnyInteger};
  limit = coerce(range.at, limit, type);

  const auto body = [&](const Value& counter) {
    declare(node, {Symbol::kValue, counter});
    execute(node[1]);
    forget_locals(frame_->local_order.size() - 1);
  };
  if (frame_->phase == Phase::kRunTime) {
    note({"run-time for over @range(", name_of(type), ")"});
    count_up(node.at, limit, body);
  } else {
    note({frame_->phase == Phase::kLayout ? "layout" : "comptime", " for over @range(",
          name_of(type), ")"});
    for (int64_t i = 0; i < limit.integer; ++i) body(known(type.kind, i));
  }
}

void Compiler::count_up(Position at, const Value& limit,
                        const std::function<void(const Value&)>& body) {
  // A copy, because the body may change the variable that gave the limit.
  const int16_t end = limit.known ? code_.reg(at, limit) : code_.allocate(at, limit.kind());
  code_.move(at, end, limit);
  const int16_t counter = code_.allocate(at, limit.kind());
  code_.move(at, counter, known(limit.kind(), 0));
  const int to_end = code_.emit(
      at, {is_unsigned(limit.kind()) ? Op::kIfLessUnsigned : Op::kIfLess, 0, counter, end});
  const int top = code_.label();
  body(in_register(limit.type, counter));
  code_.emit(at, {Op::kNext, 0, counter, end, top, code_.size() - top + 1});
  code_.land(to_end);
}

void Compiler::execute_assignment(const Syntax& node) {
  if (frame_->phase != Phase::kRunTime) refuse_form(node.at, {"an assignment at compile time"});
  const bool adds = node.text == "+=";
  const auto new_value = [&](const Type& type, const auto& old_value) {
    note({class_of(type.kind), " ", node.text});
    Value value = evaluate_as(node[1], type);
    return adds ? binary(node, "+", old_value(), value) : value;
  };
  if (node[0].kind == Syntax::kName) {
    const Symbol& symbol = lookup(node[0]);
    if (!symbol.writable) refuse(node.at, {"'", node[0].text, "' is not a var"});
    if (symbol.storage != Symbol::kMemory)
      return code_.move(node.at, symbol.value.reg,
                        new_value(symbol.value.type, [&] { return symbol.value; }));
  }
  const Place target = place(node[0]);
  if (!target.writable) refuse(node.at, {"a constant cannot be assigned to"});
  if (target.type.kind == Kind::kArray) refuse_form(node.at, {"assigning a whole array"});
  store(node.at, target, new_value(target.type, [&] { return load(node, target); }));
}

void Compiler::execute_return(const Syntax& node) {
  require(node, Phase::kRunTime);
  const Value& result = frame_->result;
  if (node[0].present() != (result.kind() != Kind::kVoid))
    refuse(node.at, {"'", frame_->function->text, "' returns ", name_of(result.type)});
  note({"return"});
  if (node[0].present()) code_.move(node.at, result.reg, evaluate_as(node[0], result.type));
  frame_->returns.push_back(code_.emit(node.at, {Op::kJump}));
}

}  // namespace pyflame_vision::csl
