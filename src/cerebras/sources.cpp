#include "cerebras/sources.h"

#include <algorithm>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cerebras/pe_program.h"
#include "cerebras/templates.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::cerebras {
namespace {

/// Only numbers and our own text are ever filled in.
std::string filled(std::string_view name, const std::map<std::string, std::string>& blanks) {
  std::string text(template_file(name));
  PYFLAME_VISION_ASSERT(!text.empty());
  for (const auto& [blank, value] : blanks) {
    const std::string mark = "{{" + blank + "}}";
    for (size_t at = text.find(mark); at != std::string::npos;
         at = text.find(mark, at + value.size()))
      text.replace(at, mark.size(), value);
  }
  return text;
}

std::string pe_program(const Structure& structure) {
  const Budget budget{structure.memory};
  return filled("pe.csl", {{"MAILBOX_WORDS", concat(budget.mailbox_words())},
                           {"MEMORY_WORDS", concat(budget.memory_words())},
                           {"KERNELS", definitions_of(structure.kernels)},
                           {"DISPATCH", dispatch_of(structure.kernels)}});
}

std::string dimensions_around(Size rectangle) {
  const Size fabric = Structure::fabric_around(rectangle);
  return concat(fabric.width, ',', fabric.height);
}

std::string layout_program(const Structure& structure) {
  const bool exchanges = structure.kernels[static_cast<size_t>(Kernel::exchange)];
  return filled("layout.csl", {{"WIDTH", concat(structure.rectangle.width)},
                               {"HEIGHT", concat(structure.rectangle.height)},
                               {"EXCHANGES", exchanges ? "1" : "0"}});
}

}  // namespace

int32_t digest_of(const Structure& structure) {
  const std::string text = layout_program(structure) + pe_program(structure);
  return static_cast<int32_t>(XXH32(text.data(), text.size(), 0) >> 1);
}

std::string cslc_command(const Structure& structure) {
  // The official programs' layouts go up to 12x12 PEs without raising the limit on loops.
  const bool loops_long = std::max(structure.rectangle.height, structure.rectangle.width) > 12;
  return concat("cslc --arch=", name_of(structure.arch),
                " layout.csl --fabric-dims=", dimensions_around(structure.rectangle),
                " --fabric-offsets=4,1 --params=STRUCTURE:", digest_of(structure),
                loops_long ? " --max-inlined-iterations=1000000" : "",
                " --memcpy --channels=1 -o out");
}

Sources generate(const Structure& structure) {
  return {
      {"layout.csl", layout_program(structure)},
      {"pe.csl", pe_program(structure)},
      {"compile.sh",
       filled("compile.sh", {{"WHOLE_FABRIC", dimensions_around(largest_rectangle(structure.arch))},
                             {"COMMAND", cslc_command(structure)}})},
      {"run.py", filled("host.py", {})}};
}

}  // namespace pyflame_vision::cerebras
