// A CSL layout, a form feed, and the PEs' program. They are compiled and run.

#include "pyflame_vision/csl/interpreter.h"
#include "targets.h"

namespace pyflame_vision::fuzz {

void csl(std::string input) {
  const uint32_t choice = take_option(input);
  const size_t split = input.find('\f');
  const csl::Executable program(
      {.layout = "layout.csl",
       .arch = choice % 2 == 0 ? "wse3" : "wse2",
       .fabric_width = 12,
       .fabric_height = 6,
       .sources = {{"layout.csl", input.substr(0, split)}, {"pe.csl", input.substr(split + 1)}}});
  csl::Machine machine(program, {.seed = choice, .starve = choice > 127, .step_limit = 10'000});
  std::vector<uint32_t> words(16, 0x40490FDB);
  machine.copy_in("a", {}, words);
  machine.launch("go");
  machine.stop();
  machine.copy_out("a", {}, words);
}

}  // namespace pyflame_vision::fuzz
