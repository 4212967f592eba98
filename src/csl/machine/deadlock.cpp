// The report of what each PE waits for, once nothing can run.

#include "csl/machine/wafer.h"

namespace pyflame_vision::csl {
namespace {

std::string describe_wait(const Pe& pe, const Transfer& transfer) {
  const std::string operation = join(
      {"the ", transfer.op->name, " at ", transfer.at.file, ":", transfer.at.line, " waits to "});
  const int color = transfer.input_color;
  if (color == kNone || !pe.channels[color]->input.empty())
    return join({operation, "send ", transfer.remaining, " more on colour ", transfer.output_color,
                 ", but output queue ", transfer.output_queue, " is full"});
  const bool routed = (pe.tile->routes[color].to >> kRamp & 1) != 0;
  return join({operation, "receive ", transfer.remaining, " more on colour ", color,
               " in input queue ", transfer.input_queue, routed ? "" : ", with no route to RAMP"});
}

std::string describe_waits(const Pe& pe) {
  std::string waits;
  const auto add = [&](Message wait) { waits += (waits.empty() ? "" : "; ") + join(wait); };
  for (const Transfer& transfer : pe.transfers)
    if (transfer.op != nullptr) add({describe_wait(pe, transfer)});
  for (int color = 0; color < kColors; ++color) {
    const Channel* channel = pe.channels[color].get();
    if (channel == nullptr) continue;
    if (const int count = channel->link.count + channel->input.count + channel->output.count)
      add({count, " wavelets on colour ", color, ", sent at ", channel->sent_at.file, ":",
           channel->sent_at.line, ", are not taken"});
  }
  if (pe.launched != nullptr)
    add({"unblock_cmd_stream() has not been called since the launch of '", pe.launched->name, "'"});
  if (waits.empty()) return waits;
  for (int slot = 0; slot < kTaskSlots; ++slot)
    if ((pe.blocked >> slot & 1) != 0)
      add({"task '", pe.program->tasks[slot].name, "' is ",
           (pe.activated >> slot & 1) != 0 ? "activated but blocked" : "blocked"});
  return waits;
}

}  // namespace

void Wafer::report_deadlock() const {
  constexpr int kMostListed = 1024;
  std::string report;
  int stuck = 0;
  for (const Pe& pe : pes_)
    if (const std::string waits = describe_waits(pe); !waits.empty() && ++stuck <= kMostListed)
      report += join({"\n  ", pe.name(), ": ", waits});
  if (stuck > 0)
    refuse({"deadlock on ", stuck, " of ", std::ssize(pes_), " PEs:", report,
            stuck > kMostListed ? "\n  and more" : ""});
}

}  // namespace pyflame_vision::csl
