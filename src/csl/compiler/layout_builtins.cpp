// The rectangle, its tiles and routes, and the names that the host sees.

#include <bit>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

/// The directions of `.rx` or `.tx`, a bit for each.
uint8_t direction_bits(Position at, const Value& tuple) {
  coerce(at, tuple, {Kind::kStruct});
  unsigned bits = 0;
  for (const auto& [name, value] : tuple.contents->members) {
    const unsigned bit = 1U << coerce(at, value, {Kind::kDirection}).integer;
    if (!name.empty() || (bits & bit) != 0) refuse(at, {"expected a tuple of distinct directions"});
    bits |= bit;
  }
  if (bits == 0) refuse(at, {"a route needs a direction in .rx and in .tx"});
  return bits;
}

}  // namespace

Value Compiler::set_rectangle(const Syntax& node) {
  require(node, Phase::kLayout);
  Layout& layout = shared_.layout;
  const CompileOptions& options = shared_.options;
  if (!layout.tiles.empty()) refuse(node.at, {"the rectangle is already set"});
  layout.width = integer_from(node.at, evaluate(node[0]), 1, layout.wse3 ? 755 : 750, "the width");
  layout.height =
      integer_from(node.at, evaluate(node[1]), 1, layout.wse3 ? 1170 : 994, "the height");
  // memcpy takes two columns to the east, and a border of one surrounds it all.
  const int64_t width = int64_t{options.offset_x} + layout.width + 3;
  const int64_t height = int64_t{options.offset_y} + layout.height + 1;
  if (options.fabric_width < width || options.fabric_height < height)
    refuse(node.at, {"the fabric of ", options.fabric_width, "x", options.fabric_height,
                     " is too small: ", layout.width, "x", layout.height, " PEs at offset (",
                     options.offset_x, ", ", options.offset_y, ") need ", width, "x", height});
  layout.tiles.resize(static_cast<size_t>(layout.width) * layout.height);
  return {};
}

Tile& Compiler::tile_at(const Syntax& node) {
  require(node, Phase::kLayout);
  Layout& layout = shared_.layout;
  if (layout.tiles.empty()) refuse(node.at, {"@set_rectangle must come before ", node.text});
  const int64_t x = integer_from(node.at, evaluate(node[0]), 0, layout.width - 1, "the column");
  const int64_t y = integer_from(node.at, evaluate(node[1]), 0, layout.height - 1, "the row");
  return layout.tiles[y * layout.width + x];
}

Value Compiler::set_tile_code(const Syntax& node) {
  Tile& tile = tile_at(node);
  const std::string_view name = evaluate_known(node[2], Kind::kString).text;
  const Value params = evaluate_known(node[3], Kind::kStruct);
  if (tile.program != kNone) refuse(node.at, {"this PE already has its code"});
  std::string key = join({name, "\n"});
  append_key(node, params, (&tile - shared_.layout.tiles.data()) % shared_.layout.width, key);
  const auto [found, is_new] =
      shared_.distinct.try_emplace(std::move(key), static_cast<int>(shared_.tile_codes.size()));
  if (is_new)
    shared_.tile_codes.push_back(
        {node.at, &shared_.sources.import(shared_.options, node.at, name), params});
  tile.program = found->second;
  return {};
}

/// Spells out a param, so that PEs with equal params share one program.
void Compiler::append_key(const Syntax& node, const Value& value, int64_t column,
                          std::string& key) {
  const Kind kind = value.kind();
  key += name_of(kind);
  if (kind == Kind::kStruct) {
    for (const Member& member : value.contents->members) {
      spend(node.at, 4 + std::ssize(member.name) / 4);
      key.append(" .").append(member.name).append("=");
      append_key(node, member.value, column, key);
    }
  } else if (kind == Kind::kMemcpyParams) {
    if (value.integer != column)
      refuse(node.at, {"a PE in column ", column, " is given get_params(", value.integer, ")"});
  } else if (is_scalar(kind) || (kind >= Kind::kAnyInteger && kind <= Kind::kDirection)) {
    key += join({" ", is_float(kind) ? std::bit_cast<int64_t>(value.real) : value.integer});
  } else {
    refuse_form(node.at, {"a PE's param of type ", name_of(value.type)});
  }
  key += ';';
}

Value Compiler::set_color_config(const Syntax& node) {
  Tile& tile = tile_at(node);
  const int64_t color = evaluate_known(node[2], Kind::kColor).integer;
  const Value config = evaluate(node[3]);
  check_members(node, config, "a colour's configuration", {"routes"});
  const Value& routes = *find_member(config, "routes");
  check_members(node, routes, "a route", {"rx", "tx"});
  const uint8_t from = direction_bits(node.at, *find_member(routes, "rx"));
  const uint8_t to = direction_bits(node.at, *find_member(routes, "tx"));
  if (!std::has_single_bit(from)) refuse_form(node.at, {"a route with several .rx"});
  if (!std::has_single_bit(to)) note({"a route with several .tx"});
  if (tile.routes[color].to != 0) refuse(node.at, {"colour ", color, " already has a route here"});
  tile.routes[color] = {static_cast<uint8_t>(std::countr_zero(from)), to};
  return {};
}

Value Compiler::export_name(const Syntax& node) {
  require(node, Phase::kLayout);
  const std::string_view name = evaluate_known(node[0], Kind::kString).text;
  ExportedName exported{node.at, {}};
  if (node[1].kind == Syntax::kFunctionType && node.children.size() == 2) {
    Signature function{{}, evaluate_type(node[1][0])};
    if (function.result.kind != Kind::kVoid)
      refuse_form(node.at, {"an exported function's result"});
    for (size_t i = 1; i < node[1].children.size(); ++i) {
      const Type& type = function.parameters.emplace_back(evaluate_type(node[1][i]));
      if (!is_number(type.kind)) refuse_form(node.at, {"a launch argument of ", name_of(type)});
      note({"launch argument of ", class_of(type.kind)});
    }
    exported.type = describe(function);
  } else {
    const Type type = evaluate_type(node[1]);
    if (type.kind != Kind::kManyPointer || node.children.size() != 3)
      refuse(node.at, {"@export_name takes a function type, or [*]T and whether it is writable"});
    exported.type = name_of(type);
    exported.writable = evaluate_known(node[2], Kind::kBool).integer != 0;
  }
  if (!shared_.layout.names.emplace(name, std::move(exported)).second)
    refuse(node.at, {"'", name, "' is exported twice"});
  return {};
}

Value Compiler::export_symbol(const Syntax& node) {
  require(node, Phase::kComptime);
  if (node[0].kind != Syntax::kName) refuse(node.at, {"@export_symbol needs a global's name"});
  const Value& value = lookup(node[0]).value;
  const bool is_function = value.kind() == Kind::kFunction;
  if (is_function ? node.children.size() != 1
                  : value.kind() != Kind::kManyPointer || node.children.size() != 2)
    refuse(node.at, {"@export_symbol takes a function, or a [*]T and its name"});
  const std::string_view name =
      is_function ? value.syntax->text : evaluate_known(node[1], Kind::kString).text;
  const std::string type = is_function ? describe(signature(value)) : name_of(value.type);
  const auto declared = shared_.layout.names.find(name);
  if (declared == shared_.layout.names.end())
    refuse(node.at, {"the layout has no @export_name for '", name, "'"});
  if (declared->second.type != type)
    refuse(node.at, {"'", name, "' is ", type, ", but the layout says ", declared->second.type});
  if (is_function ? !program_.functions.try_emplace(name).second
                  : !program_.arrays.emplace(name, code_.reg(node.at, value)).second)
    refuse(node.at, {"'", name, "' is exported twice"});
  if (is_function) exported_functions_.push_back(value);
  return {};
}

}  // namespace pyflame_vision::csl
