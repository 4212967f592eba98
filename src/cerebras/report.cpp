#include "pyflame_vision/cerebras/report.h"

#include <algorithm>
#include <iomanip>

#include "pyflame_vision/cerebras/cerebras.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::cerebras {
namespace {

constexpr double kCyclesPerSecond = 850e6;

int64_t total_of(const Report& report, int64_t PassReport::*figure, bool for_each_round) {
  int64_t total = 0;
  for (const PassReport& pass : report.passes)
    total += pass.*figure * (for_each_round ? pass.rounds : 1);
  return total;
}

std::string counted(int64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

void describe(std::ostream& out, const PassReport& pass) {
  for (const std::string& step : pass.steps)
    out << (&step == pass.steps.data() ? "" : ", ") << step;
  out << "\n  " << pass.tiles << " tiles of " << pass.tile_channels << 'x' << pass.tile;
  if (pass.slabs > 1) out << ", in " << pass.slabs << " sets of channels";
  out << ", in " << counted(pass.rounds, "round") << "; the host sends windows of " << pass.window;
  if (pass.halo != Size{})
    out << ", neighbours add " << counted(pass.halo.height, "row") << " and "
        << counted(pass.halo.width, "column");
  out << '\n';
}

}  // namespace

int64_t Report::bytes_per_pe() const {
  int64_t most = 0;
  for (const PassReport& pass : passes) most = std::max(most, pass.bytes_per_pe);
  return most;
}

int64_t Report::uploaded_bytes() const {
  return total_of(*this, &PassReport::uploaded_bytes, false);
}

int64_t Report::downloaded_bytes() const {
  return total_of(*this, &PassReport::downloaded_bytes, false);
}

int64_t Report::wavelets_per_link() const {
  return total_of(*this, &PassReport::wavelets_per_link, true);
}

int64_t Report::operations_per_pe() const {
  return total_of(*this, &PassReport::operations_per_pe, true);
}

int64_t Report::estimated_images_at_once() const {
  const Size wafer = largest_rectangle(arch_named(arch));
  return int64_t{wafer.height / grid.height} * (wafer.width / grid.width);
}

double Report::estimated_images_per_second() const {
  return static_cast<double>(estimated_images_at_once()) * kCyclesPerSecond /
         static_cast<double>(std::max<int64_t>(operations_per_pe(), 1));
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  out << report.arch << ": " << report.grid << " PEs for an image, " << report.rectangle << " for "
      << counted(report.images, "image") << '\n';
  for (size_t i = 0; i < report.passes.size(); ++i)
    describe(out << "pass " << i + 1 << ": ", report.passes[i]);
  const double rate = report.estimated_images_per_second();
  return out << "bytes per PE: " << report.bytes_per_pe() << " of " << report.reserved_bytes
             << "\nfor an image: " << report.uploaded_bytes() << " bytes uploaded, "
             << report.downloaded_bytes() << " downloaded, " << report.wavelets_per_link()
             << " wavelets per link, about " << report.operations_per_pe()
             << " float operations per PE\nestimate for a full wafer, not measured: "
             << counted(report.estimated_images_at_once(), "image") << " at once, and about "
             << concat(std::setprecision(2), rate)
             << " a second\n  (one float operation a cycle at 850 MHz and no waiting; the host "
                "would have to upload "
             << concat(std::setprecision(2), rate * static_cast<double>(report.uploaded_bytes()))
             << " bytes a second, so its link is the real bound)";
}

}  // namespace pyflame_vision::cerebras
