#include "csl/executable.h"

#include <algorithm>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

constexpr int64_t kMostDataBytes = 1 << 24;

void check_options(const CompileOptions& options) {
  if (options.arch != "wse2" && options.arch != "wse3")
    refuse({"the architecture must be wse2 or wse3, not '", options.arch, "'"});
  if (options.offset_x < 4 || options.offset_y < 1)
    refuse({"memcpy needs fabric offsets of at least 4,1, not ", options.offset_x, ",",
            options.offset_y});
  const bool wse3 = options.arch == "wse3";
  if (options.fabric_width > (wse3 ? 762 : 757) || options.fabric_height > (wse3 ? 1172 : 996))
    refuse({"a fabric of ", options.fabric_width, "x", options.fabric_height, " is larger than ",
            options.arch});
  if (options.data_limit < 0 || options.data_limit > kMostDataBytes)
    refuse({"the data limit must be from 0 to ", kMostDataBytes, ", not ", options.data_limit});
}

void check_rectangle(const Compilation& compilation, Position file) {
  const Layout& layout = compilation.layout;
  if (layout.tiles.empty()) refuse(file, {"the layout never calls @set_rectangle"});
  for (int i = 0; i < std::ssize(layout.tiles); ++i)
    if (layout.tiles[i].program == kNone)
      refuse(file, {"PE (", i % layout.width, ", ", i / layout.width, ") is given no code"});
  for (const auto& [side, given] : compilation.memcpy_sizes)
    if (const int size = side == "width" ? layout.width : layout.height; given.second != size)
      refuse(given.first,
             {"memcpy's ", side, " is ", given.second, ", but the rectangle's is ", size});
}

void check_exports(const Layout& layout) {
  std::set<std::string_view> supplied;
  for (const Program& program : layout.programs) {
    for (const auto& [name, reg] : program.arrays) supplied.insert(name);
    for (const auto& [name, entry] : program.functions) supplied.insert(name);
  }
  for (const auto& [name, exported] : layout.names)
    if (!supplied.contains(name)) refuse(exported.at, {"no PE exports '", name, "'"});
}

}  // namespace

int Program::object_at(uint32_t address) const {
  const auto after =
      std::ranges::upper_bound(objects, static_cast<int>(address), {}, &Object::begin);
  return static_cast<int>(after - objects.begin()) - 1;
}

Executable::Executable(const CompileOptions& options) {
  check_options(options);
  const auto state = std::make_shared<State>();
  Layout& layout = state->layout;
  layout.wse3 = options.arch == "wse3";
  Compilation compilation{options, state->sources, layout, state->forms};
  const Syntax& file = state->sources.layout(options);
  Program unused;
  Compiler(compilation, unused).run_layout(file);
  check_rectangle(compilation, file.at);
  for (const TileCode& tile : compilation.tile_codes)
    Compiler(compilation, layout.programs.emplace_back()).compile_tile(tile);
  check_exports(layout);
  state_ = state;
}

int Executable::width() const { return state_->layout.width; }
int Executable::height() const { return state_->layout.height; }

int64_t Executable::data_bytes() const {
  int64_t most = 0;
  for (const Program& program : state_->layout.programs)
    most = std::max<int64_t>(most, std::ssize(program.memory));
  return most;
}

const std::set<std::string>& Executable::forms() const { return state_->forms; }
std::vector<std::string> Executable::files() const { return state_->sources.names(); }

std::vector<std::string> Executable::names() const {
  std::vector<std::string> all;
  all.reserve(state_->layout.names.size());
  for (const auto& [name, exported] : state_->layout.names) all.emplace_back(name);
  return all;
}

}  // namespace pyflame_vision::csl
