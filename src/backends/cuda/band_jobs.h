#pragma once

#include <map>

#include "backends/cuda/band_pattern.h"
#include "backends/cuda/element_tables.h"
#include "backends/cuda/kept_taps.h"

namespace pyflame_vision::backends::cuda {

/// The images of a submission that go to the band kernel: one record each.
class BandJobs {
 public:
  /// A graph that the kernel can compute. It points into that graph.
  struct Fit {
    BandPattern pattern;
    const PackedTaps* across;
    const PackedTaps* down;
    const PackedTaps* early;
  };

  struct Job {
    /// It lacks the tables' addresses, and its `tile_height` is the most that fits.
    BandRecord record;
    const PackedTaps* across;
    const PackedTaps* down;
    const PackedTaps* early;
  };

  /// One launch, of one variant of the kernel.
  struct Batch {
    std::vector<Job> jobs;
    pyflame_vision::cuda::Grid blocks{0, 0, 0};
    Offset records = 0;
  };

  BandJobs(Device device, pyflame_vision::cuda::Staging& upload)
      : device_(device), upload_(upload), elements_(upload) {}

  std::optional<Fit> fit(const graph::Graph& graph);
  /// `source` holds the graph's source from position `corner` on.
  void add(const Fit& fit, const Planes& source, Rect corner, const Planes& out);

  const std::map<BandVariant, Batch>& batches() const { return batches_; }
  /// Chooses the tiles, and puts the records in the upload and new tables on the device.
  void write_records();
  void launch(pyflame_vision::cuda::Work& work, uint64_t upload) const;

 private:
  const PackedTaps& taps_of(const BandAxis& axis, TapLayout layout);

  Device device_;
  pyflame_vision::cuda::Staging& upload_;
  ElementTables elements_;
  MirroredTaps mirrored_;
  std::shared_ptr<KeptTaps> taps_;
  std::optional<Tensor> last_tables_;
  std::map<BandVariant, Batch> batches_;
  int64_t images_ = 0;
};

}  // namespace pyflame_vision::backends::cuda
