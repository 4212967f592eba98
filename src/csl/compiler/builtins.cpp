// The table of builtins, and those that belong to no family.

#include <algorithm>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {

Value Compiler::builtin(const Syntax& node) {
  struct Row {
    std::string_view name;
    int fewest;
    int most;
    Value (Compiler::*handle)(const Syntax&);
  };
  static constexpr Row kBuiltins[] = {
      {"@activate", 1, 1, &Compiler::signal_task},
      {"@as", 2, 2, &Compiler::convert},
      {"@assert", 1, 1, &Compiler::assertion},
      {"@bind_data_task", 2, 2, &Compiler::bind_task},
      {"@bind_local_task", 2, 2, &Compiler::bind_task},
      {"@bitcast", 2, 2, &Compiler::bitcast},
      {"@block", 1, 1, &Compiler::signal_task},
      {"@comptime_assert", 1, 1, &Compiler::assertion},
      {"@constants", 2, 2, &Compiler::filled_array},
      {"@export_name", 2, 3, &Compiler::export_name},
      {"@export_symbol", 1, 2, &Compiler::export_symbol},
      {"@fabss", 2, 3, &Compiler::vector_op},
      {"@fadds", 3, 4, &Compiler::vector_op},
      {"@fmacs", 4, 5, &Compiler::vector_op},
      {"@fmaxs", 3, 4, &Compiler::vector_op},
      {"@fmovs", 2, 3, &Compiler::vector_op},
      {"@fmuls", 3, 4, &Compiler::vector_op},
      {"@fsubs", 3, 4, &Compiler::vector_op},
      {"@get_color", 1, 1, &Compiler::get_handle},
      {"@get_data_task_id", 1, 1, &Compiler::get_data_task_id},
      {"@get_dsd", 2, 2, &Compiler::get_dsd},
      {"@get_input_queue", 1, 1, &Compiler::get_handle},
      {"@get_int", 1, 1, &Compiler::get_int},
      {"@get_local_task_id", 1, 1, &Compiler::get_handle},
      {"@get_output_queue", 1, 1, &Compiler::get_handle},
      {"@get_ut_id", 1, 1, &Compiler::get_handle},
      {"@import_module", 1, 2, &Compiler::import_module},
      {"@increment_dsd_offset", 3, 3, &Compiler::change_dsd},
      {"@initialize_queue", 2, 2, &Compiler::initialize_queue},
      {"@is_arch", 1, 1, &Compiler::is_arch},
      {"@map", 3, 16, &Compiler::map},
      {"@mov32", 2, 3, &Compiler::vector_op},
      {"@set_color_config", 4, 4, &Compiler::set_color_config},
      {"@set_dsd_base_addr", 2, 2, &Compiler::change_dsd},
      {"@set_dsd_length", 2, 2, &Compiler::change_dsd},
      {"@set_dsd_stride", 2, 2, &Compiler::change_dsd},
      {"@set_rectangle", 2, 2, &Compiler::set_rectangle},
      {"@set_tile_code", 4, 4, &Compiler::set_tile_code},
      {"@unblock", 1, 1, &Compiler::signal_task},
      {"@zeros", 1, 1, &Compiler::filled_array},
  };
  const Row* row = std::ranges::find(kBuiltins, node.text, &Row::name);
  if (row == std::end(kBuiltins))
    refuse_form(node.at, {node.text, node.text == "@range" ? " outside a for" : ""});
  const int64_t count = std::ssize(node.children);
  if (count < row->fewest || count > row->most)
    refuse(node.at, {node.text, " cannot take ", count, " arguments"});
  note({node.text});
  return (this->*row->handle)(node);
}

Value Compiler::is_arch(const Syntax& node) {
  const std::string_view name = evaluate_known(node[0], Kind::kString).text;
  if (name != "wse2" && name != "wse3") refuse(node.at, {"unknown architecture '", name, "'"});
  return known(Kind::kBool, name == shared_.options.arch);
}

Value Compiler::filled_array(const Syntax& node) {
  const Type type = evaluate_type(node[0]);
  if (type.kind != Kind::kArray)
    refuse(node.at, {node.text, " needs an array type, not ", name_of(type)});
  const uint32_t word = node.text == "@zeros" ? 0 : bits_of(evaluate_known(node[1], type.element));
  return {.type = type, .contents = std::make_shared<Contents>(Contents{{}, {word}})};
}

Value Compiler::assertion(const Syntax& node) {
  if (node.text == "@assert") {
    require(node, Phase::kRunTime);
    code_.emit(node.at, {Op::kAssert, 0, code_.reg(node.at, evaluate_as(node[0], {Kind::kBool}))});
  } else if (evaluate_known(node[0], Kind::kBool).integer == 0) {
    refuse(node.at, {"@comptime_assert failed"});
  }
  return {};
}

void Compiler::check_members(const Syntax& node, const Value& options, std::string_view what,
                             std::initializer_list<std::string_view> required,
                             std::initializer_list<std::string_view> optional) {
  coerce(node.at, options, {Kind::kStruct});
  for (const auto& [name, value] : options.contents->members) {
    if (std::ranges::count(required, name) + std::ranges::count(optional, name) == 0)
      refuse_form(node.at, {"'.", name, "' in ", what, " on ", shared_.options.arch});
    note({what, " .", name});
  }
  for (const std::string_view name : required)
    if (find_member(options, name) == nullptr)
      refuse(node.at, {what, " needs .", name, " on ", shared_.options.arch});
}

}  // namespace pyflame_vision::csl
