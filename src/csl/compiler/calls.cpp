// Functions, and the modules and libraries that offer them.

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {

Compiler::Signature Compiler::signature(const Value& function) {
  if (function.kind() == Kind::kLibraryFunction) {
    if (function.text == "sqrt_f32") return {{{Kind::kF32}}, {Kind::kF32}};
    if (function.text == "get_params") return {{{Kind::kAnyInteger}}, {Kind::kMemcpyParams}};
    return {{}, {function.text == "unblock_cmd_stream" ? Kind::kVoid : Kind::kU16}};
  }
  const Syntax& node = *function.syntax;
  Frame frame{function.module, Phase::kGlobals, frame_};
  frame_ = &frame;
  Signature result{{}, evaluate_type(node[1])};
  if (!is_scalar(result.result.kind) && result.result.kind != Kind::kVoid)
    refuse_form(node.at, {"a result of type ", name_of(result.result)});
  note({"result of ", class_of(result.result.kind)});
  for (const Syntax& parameter : node[0].children) {
    const Type& type = result.parameters.emplace_back(evaluate_type(parameter[0]));
    if (!fits_registers(type.kind)) refuse_form(node.at, {"a parameter of type ", name_of(type)});
    note({"parameter of ", class_of(type.kind)});
  }
  frame_ = frame.caller;
  return result;
}

std::string Compiler::describe(const Signature& signature) {
  std::string list;
  for (const Type& type : signature.parameters) list += (list.empty() ? "" : ", ") + name_of(type);
  return join({"fn(", list, ")", name_of(signature.result)});
}

Value Compiler::call(const Syntax& node) {
  const Value function = evaluate(node[0]);
  if (function.kind() != Kind::kFunction && function.kind() != Kind::kLibraryFunction)
    refuse(node.at, {"a ", name_of(function.type), " cannot be called"});
  const std::vector<Type> parameters = signature(function).parameters;
  if (node.children.size() != parameters.size() + 1)
    refuse(node.at, {"'", node[0].text, "' takes ", std::ssize(parameters), " arguments, not ",
                     std::ssize(node.children) - 1});
  if (function.text == "get_params")
    return known(Kind::kMemcpyParams,
                 integer_from(node.at, evaluate(node[1]), 0, INT16_MAX, "the column"));
  if (frame_->phase != Phase::kRunTime) refuse_form(node.at, {"a call at compile time"});
  if (function.text == "sqrt_f32") note({"call of sqrt_f32 outside @map"});
  std::vector<Value> arguments;
  arguments.reserve(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i)
    arguments.push_back(evaluate_as(node[i + 1], parameters[i]));
  return invoke(node, function, arguments);
}

Value Compiler::invoke(const Syntax& node, const Value& function,
                       const std::vector<Value>& arguments) {
  if (function.kind() == Kind::kLibraryFunction)
    return invoke_library(node, function.text, arguments);
  const Syntax& declaration = *function.syntax;
  for (const Frame* outer = frame_; outer != nullptr; outer = outer->caller)
    if (outer->function == &declaration && outer->module == function.module)
      refuse(node.at, {"'", declaration.text, "' is recursive"});
  compiled_.emplace(function.module, &declaration);

  Frame frame{function.module, Phase::kRunTime, frame_, &declaration};
  const Type type = signature(function).result;
  if (type.kind != Kind::kVoid)
    frame.result = in_register(type, code_.allocate(node.at, type.kind), true);
  frame_ = &frame;
  // A function cannot reach its caller's registers, so its parameters need no copies.
  for (size_t i = 0; i < arguments.size(); ++i)
    declare(declaration[0][i],
            {Symbol::kValue, in_register(arguments[i].type, code_.reg(node.at, arguments[i]))});
  if (!execute(declaration[2]) && type.kind != Kind::kVoid)
    refuse(declaration.at, {"'", declaration.text, "' can end without returning a value"});
  code_.land_all(std::move(frame.returns));
  frame_ = frame.caller;
  return frame.result;
}

Value Compiler::invoke_library(const Syntax& node, std::string_view name,
                               const std::vector<Value>& arguments) {
  if (name == "sqrt_f32")
    return code_.compute(node.at, {Kind::kF32},
                         {Op::kSquareRoot, 0, code_.reg(node.at, arguments[0])});
  if (name != "unblock_cmd_stream")
    return code_.compute(node.at, {Kind::kU16},
                         {.op = Op::kCoordinate, .x = name == "get_y_coord"});
  code_.emit(node.at, {Op::kUnblockCommands});
  return {};
}

Entry Compiler::compile_entry(const Value& function) {
  const Syntax& node = *function.syntax;
  Entry entry{node.text, code_.label()};
  std::vector<Value> arguments;
  for (const Type& type : signature(function).parameters) {
    entry.parameters.push_back(type.kind);
    arguments.push_back(in_register(type, code_.allocate(node.at, type.kind)));
  }
  invoke(node, function, arguments);
  code_.emit(node.at, {.op = Op::kEnd, .y = code_.size() - entry.start + 1});
  code_.release(0);
  return entry;
}

void Compiler::check_unused_functions() {
  for (Module& module : modules_) {
    for (const Syntax& node : module.file->children) {
      if (node.kind != Syntax::kFunction && node.kind != Syntax::kTask) continue;
      if (!compiled_.contains({&module, &node}))
        code_.truncate(compile_entry(module.symbols.at(node.text).value).start);
    }
  }
}

Value Compiler::import_module(const Syntax& node) {
  require(node, Phase::kGlobals);
  if (importing_.empty()) refuse_form(node.at, {"@import_module in a signature"});
  const std::string_view name = evaluate_known(node[0], Kind::kString).text;
  const Value params =
      node.children.size() > 1 ? evaluate(node[1]) : struct_literal({Syntax::kStruct, node.at});
  if (name.starts_with('<')) return import_library(node, name, params);
  note({"@import_module of a file", in_layout_ ? " in the layout" : ""});
  spend(node.at, 32);
  const Syntax& file = shared_.sources.import(shared_.options, node.at, name);
  return {.type = {Kind::kModule},
          .module = &instantiate(node.at, file, coerce(node.at, params, {Kind::kStruct}))};
}

Value Compiler::import_library(const Syntax& node, std::string_view name, const Value& params) {
  if (name == "<memcpy/get_params>" && in_layout_) {
    check_members(node, params, name, {"width", "height"});
    for (const auto& [side, size] : params.contents->members)
      shared_.memcpy_sizes[side] = {node.at, integer_from(node.at, size, 1, INT16_MAX, side)};
  } else if (name == "<memcpy/memcpy>" && !in_layout_) {
    coerce(node.at, params, {Kind::kMemcpyParams});
    if (has_memcpy_) refuse(node.at, {"a PE imports <memcpy/memcpy> only once"});
    has_memcpy_ = true;
  } else if ((name == "<layout>" || name == "<math>") && !in_layout_) {
    check_members(node, params, name, {});
  } else {
    refuse_form(node.at, {"the library ", name, in_layout_ ? " in the layout" : " on a PE"});
  }
  return {.type = {Kind::kLibrary}, .text = name};
}

}  // namespace pyflame_vision::csl
