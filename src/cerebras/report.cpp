#include "pyflame_vision/cerebras/report.h"

#include <algorithm>
#include <iomanip>

#include "pyflame_vision/cerebras/cerebras.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::cerebras {
namespace {

constexpr double kCyclesPerSecond = 850e6;
// From what others measured with the SDK: a turn of a scalar loop, an element of @fmacs, and a turn
// of a loop that moves a DSD and starts @fmacs on it.
constexpr int64_t kScalarCycles = 20;
constexpr int64_t kElementCycles = 1;
constexpr int64_t kStartCycles = 44;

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

int64_t Report::scalar_operations_per_pe() const {
  return total_of(*this, &PassReport::scalar_operations_per_pe, true);
}

int64_t Report::vector_operations_per_pe() const {
  return total_of(*this, &PassReport::vector_operations_per_pe, true);
}

int64_t Report::vector_starts_per_pe() const {
  return total_of(*this, &PassReport::vector_starts_per_pe, true);
}

int64_t Report::estimated_cycles_per_pe() const {
  return kScalarCycles * scalar_operations_per_pe() + kElementCycles * vector_operations_per_pe() +
         kStartCycles * vector_starts_per_pe();
}

int64_t Report::estimated_images_at_once() const {
  const Size wafer = largest_rectangle(arch_named(arch));
  return int64_t{wafer.height / grid.height} * (wafer.width / grid.width);
}

double Report::estimated_images_per_second() const {
  return static_cast<double>(estimated_images_at_once()) * kCyclesPerSecond /
         static_cast<double>(std::max<int64_t>(estimated_cycles_per_pe(), 1));
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  out << report.arch << ": " << report.grid << " PEs for an image, " << report.rectangle << " for "
      << counted(report.images, "image") << '\n';
  for (size_t i = 0; i < report.passes.size(); ++i)
    describe(out << "pass " << i + 1 << ": ", report.passes[i]);
  const double rate = report.estimated_images_per_second();
  out << "bytes per PE: " << report.bytes_per_pe() << " of " << report.reserved_bytes
      << " for data, and an estimated " << report.estimated_code_bytes << " for code and stack\n";
  out << "for an image: " << report.uploaded_bytes() << " bytes uploaded, "
      << report.downloaded_bytes() << " downloaded, " << report.wavelets_per_link()
      << " wavelets per link\n";
  out << "estimated work per PE: " << report.scalar_operations_per_pe() << " scalar operations at "
      << kScalarCycles << " cycles, " << report.vector_operations_per_pe()
      << " vector operations at " << kElementCycles << " and " << report.vector_starts_per_pe()
      << " vector starts at " << kStartCycles << ": " << report.estimated_cycles_per_pe()
      << " cycles\n";
  return out << "estimate for a full wafer, not measured: "
             << counted(report.estimated_images_at_once(), "image") << " at once, and about "
             << concat(std::setprecision(2), rate)
             << " a second\n  (at 850 MHz with no waiting; the host would have to upload "
             << concat(std::setprecision(2), rate * static_cast<double>(report.uploaded_bytes()))
             << " bytes a second, so its link is the real bound)";
}

}  // namespace pyflame_vision::cerebras
