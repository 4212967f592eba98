#include "cerebras/options.h"

namespace pyflame_vision::cerebras {
namespace {

void check_within(const char* name, Size size, const std::string& outer_name, Size outer) {
  if (size.height < 1 || size.width < 1 || size.height > outer.height || size.width > outer.width)
    fail(kOp, name, " is ", size, " PEs; it must be from 1x1 to the ", outer, " of ", outer_name);
}

}  // namespace

std::string name_of(Arch arch) { return arch == Arch::wse2 ? "wse2" : "wse3"; }

Arch arch_named(std::string_view name) {
  for (const Arch arch : {Arch::wse2, Arch::wse3})
    if (name == name_of(arch)) return arch;
  fail(kOp, "arch '", name, "' is not one of wse2, wse3");
}

Size largest_rectangle(Arch arch) { return arch == Arch::wse2 ? Size{994, 750} : Size{1170, 755}; }

Room room_for(const Options& options) {
  constexpr int64_t kLeastBytes = 1024, kMostBytes = 44 * 1024;
  if (options.memory < kLeastBytes || options.memory > kMostBytes)
    fail(kOp, "memory is ", options.memory, " bytes; it must be from ", kLeastBytes, " to ",
         kMostBytes, ", since code shares a PE's 48 KB");
  const Size wafer = largest_rectangle(options.arch);
  const Size fabric = options.fabric.value_or(wafer);
  check_within("fabric", fabric, "a " + name_of(options.arch), wafer);
  if (options.grid) check_within("grid", *options.grid, "the fabric", fabric);
  return {options.grid, fabric, {options.memory}, options.halo_exchange, options.grid.has_value()};
}

}  // namespace pyflame_vision::cerebras
