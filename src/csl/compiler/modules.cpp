// Files, their declarations, and names.

#include <algorithm>
#include <cstring>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

constexpr int64_t kMostCompileSteps = 50'000'000;
constexpr int kDeepestWalk = 200;

}  // namespace

void Compiler::run_layout(const Syntax& file) {
  in_layout_ = true;
  Contents params;
  for (const auto& [name, value] : shared_.options.params) {
    if (!holds(Kind::kAnyInteger, value)) refuse({"param ", name, " is too small: ", value});
    params.members.push_back({name, known(Kind::kAnyInteger, value)});
  }
  Module& module = instantiate(
      file.at, file,
      {.type = {Kind::kStruct}, .contents = std::make_shared<Contents>(std::move(params))});
  if (std::ranges::count(file.children, Syntax::kLayout, &Syntax::kind) != 1)
    refuse(file.at, {"the layout file needs exactly one layout block"});
  run_blocks(module, Syntax::kLayout, Phase::kLayout);
  check_unused_functions();
}

void Compiler::compile_tile(const TileCode& tile) {
  spend(tile.at, sizeof(Program) / 8);
  instantiate(tile.at, *tile.file, tile.params);
  if (!has_memcpy_) refuse(tile.at, {tile.file->at.file, " does not import <memcpy/memcpy>"});
  compile_tasks();
  for (const Value& function : exported_functions_)
    program_.functions[function.syntax->text] = compile_entry(function);
  check_unused_functions();
}

Module& Compiler::instantiate(Position at, const Syntax& file, const Value& params) {
  if (std::ranges::find(importing_, &file) != importing_.end())
    refuse(at, {file.at.file, " imports itself"});
  importing_.push_back(&file);
  Module& module = modules_.emplace_back(Module{&file});
  Frame frame{&module, Phase::kGlobals, frame_};
  frame_ = &frame;
  spend(at, 32 * std::ssize(file.children) + 32);
  std::set<std::string_view> param_names;
  for (const Syntax& node : file.children) {
    if (node.kind == Syntax::kParam) param_names.insert(node.text);
    if (node.kind == Syntax::kLayout && (!in_layout_ || modules_.size() > 1))
      refuse(node.at, {"only the layout file may have a layout block"});
    if (node.kind == Syntax::kComptime && in_layout_)
      refuse_form(node.at, {"a comptime block outside a PE's program"});
    if (node.kind != Syntax::kFunction && node.kind != Syntax::kTask) continue;
    const Kind kind = node.kind == Syntax::kTask ? Kind::kTask : Kind::kFunction;
    note({in_layout_ ? "layout's " : "", name_of(kind)});
    declare(node, {Symbol::kValue, {.type = {kind}, .syntax = &node, .module = &module}});
  }
  for (const Member& member : params.contents->members)
    if (!param_names.contains(member.name))
      refuse(at, {file.at.file, " has no param '", member.name, "'"});
  for (const Syntax& node : file.children) {
    if (node.kind == Syntax::kParam) declare_param(node, params);
    if (node.kind == Syntax::kConst || node.kind == Syntax::kVar) declare_variable(node);
  }
  frame_ = frame.caller;
  run_blocks(module, Syntax::kComptime, Phase::kComptime);
  importing_.pop_back();
  return module;
}

void Compiler::run_blocks(Module& module, Syntax::Kind kind, Phase phase) {
  Frame frame{&module, phase, frame_};
  frame_ = &frame;
  for (const Syntax& node : module.file->children)
    if (node.kind == kind) execute(node[0]);
  frame_ = frame.caller;
}

void Compiler::declare_param(const Syntax& node, const Value& params) {
  const Type type = node[0].present() ? evaluate_type(node[0]) : Type{};
  note({"param of ", node[0].present() ? class_of(type.kind) : "any type"});
  Value value;
  if (node[1].present()) {
    note({"param with a default"});
    value = node[0].present() ? evaluate_as(node[1], type) : evaluate(node[1]);
  }
  if (const Value* given = find_member(params, node.text)) value = *given;
  if (value.kind() == Kind::kVoid) return declare(node, {Symbol::kUnset, {}});
  if (value.kind() == Kind::kArray) refuse_form(node.at, {"an array as a param"});
  if (node[0].present()) {
    // A param takes an integer of any type, if the value fits.
    if (is_integer(value.kind())) value.type = {Kind::kAnyInteger};
    value = coerce(node.at, value, type);
  }
  declare(node, {Symbol::kValue, value});
}

void Compiler::declare_variable(const Syntax& node) {
  const bool global = frame_->phase == Phase::kGlobals;
  const bool writable = node.kind == Syntax::kVar;
  if (writable && (global ? in_layout_ : frame_->phase != Phase::kRunTime))
    refuse_form(node.at, {"a var at compile time"});
  const int mark = code_.mark();
  Value value;
  if (node[1].present()) {
    value = node[0].present() ? evaluate_as(node[1], evaluate_type(node[0])) : evaluate(node[1]);
  } else {
    if (node[0].present()) value.type = evaluate_type(node[0]);
    if (!global || (!is_scalar(value.kind()) && value.kind() != Kind::kArray))
      refuse(node.at, {"'", node.text, "' needs a first value"});
  }
  code_.release(mark);
  const Kind kind = value.kind();
  if (kind == Kind::kVoid || (writable && !fits_registers(kind) && kind != Kind::kArray))
    refuse(node.at, {"'", node.text, "' cannot be a variable of type ", name_of(kind)});
  if (writable) {
    note({global ? "global" : "local", " var of ", class_of(kind)});
  } else {
    note({value.known ? "compile-time" : "run-time", " const"});
    if (kind == Kind::kArray || kind == Kind::kType) note({"const of ", name_of(kind)});
  }

  if (kind == Kind::kArray || (global && writable && is_scalar(kind)))
    return declare(node, allocate(node, value));
  if (!writable && value.known) return declare(node, {Symbol::kValue, value});
  if (global) {
    const auto word = [&](int index) { return program_.fixed[-1 - (value.reg + index)]; };
    const int16_t reg = is_dsd(kind) ? code_.fixed(node.at, {word(0), word(1), word(2), word(3)})
                                     : code_.fixed(node.at, {bits_of(value)});
    return declare(node, {Symbol::kGlobalRegister, in_register(value.type, reg), true});
  }
  const int16_t reg = code_.allocate(node.at, kind);
  code_.move(node.at, reg, value);
  declare(node, {Symbol::kLocalRegister, in_register(value.type, reg), writable});
}

Symbol Compiler::allocate(const Syntax& node, const Value& value) {
  const bool is_array = value.kind() == Kind::kArray;
  const Kind element = is_array ? value.type.element : value.kind();
  const int size = bytes_of(element);
  const int bytes = size * value.type.count();
  const auto [known_place, is_new] = in_memory_.try_emplace({frame_->module, &node});
  Symbol& symbol = known_place->second;
  if (is_new) {
    std::vector<uint8_t>& memory = program_.memory;
    const int begin = static_cast<int>(memory.size());
    if (begin + bytes > shared_.options.data_limit)
      refuse(node.at, {"with '", node.text, "' the PE's data takes ", begin + bytes,
                       " bytes, but its memory has ", shared_.options.data_limit});
    spend(node.at, bytes / 8);
    memory.resize(begin + bytes);
    const std::vector<uint32_t> single{bits_of(value)};
    const std::vector<uint32_t>& words = value.contents ? value.contents->words : single;
    if (words.size() > 1 || words[0] != 0)
      for (int i = 0; i < value.type.count(); ++i)
        std::memcpy(&memory[begin + i * size], &words[words.size() > 1 ? i : 0], size);
    symbol = {Symbol::kMemory, {value.type, begin}, node.kind == Syntax::kVar};
    program_.objects.push_back({node.text, begin, begin + bytes, element, symbol.writable});
  }
  if (frame_->phase == Phase::kRunTime && symbol.writable)
    code_.emit(node.at,
               {.op = Op::kReset, .x = bytes, .y = static_cast<int>(symbol.value.integer)});
  return symbol;
}

void Compiler::declare(const Syntax& node, Symbol symbol) {
  const std::string_view name = node.text;
  if (is_reserved_name(name)) refuse(node.at, {"'", name, "' is a name that CSL reserves"});
  if (find(name) != nullptr) {
    if (node.kind != Syntax::kMember || frame_->locals.contains(name))
      refuse(node.at, {"'", name, "' is already declared"});
    note({"parameter that shadows a global"});
  }
  symbol.value.temporary = false;
  if (frame_->phase == Phase::kGlobals && node.kind != Syntax::kAccess) {
    frame_->module->symbols.emplace(name, std::move(symbol));
  } else {
    frame_->locals.emplace(name, std::move(symbol));
    frame_->local_order.push_back(name);
  }
}

const Symbol* Compiler::find(std::string_view name) const {
  for (const auto* scope : {&frame_->locals, &frame_->module->symbols})
    if (const auto found = scope->find(name); found != scope->end()) return &found->second;
  return find_predefined(name);
}

const Symbol& Compiler::lookup(const Syntax& name) {
  const Symbol* symbol = find(name.text);
  if (symbol != nullptr) return *symbol;
  if (is_reserved_name(name.text)) refuse_form(name.at, {"'", name.text, "'"});
  refuse(name.at, {"'", name.text, "' is not declared"});
}

void Compiler::spend(Position at, int64_t steps) {
  shared_.steps += steps;
  if (shared_.steps > kMostCompileSteps)
    refuse(at, {"compiling takes more than ", kMostCompileSteps, " steps"});
}

void Compiler::descend(Position at) {
  spend(at, frame_->phase == Phase::kRunTime ? 4 : 2);
  if (++depth_ > kDeepestWalk)
    refuse(at, {"with its calls and imports, the code nests more than ", kDeepestWalk, " deep"});
}

void Compiler::note(Message form) { shared_.forms.insert(join(form)); }

void Compiler::require(const Syntax& node, Phase phase) const {
  if (frame_->phase == phase) return;
  refuse(node.at, {node.text, " belongs in ",
                   phase == Phase::kLayout     ? "the layout block"
                   : phase == Phase::kComptime ? "a PE's comptime block"
                   : phase == Phase::kGlobals  ? "a global constant"
                                               : "a function or a task"});
}

void Compiler::require_run_time(const Syntax& node) const {
  if (frame_->phase != Phase::kRunTime)
    refuse(node.at, {"this is known only at run time, but is needed at compile time"});
}

}  // namespace pyflame_vision::csl
