#include "backends/cuda/band_jobs.h"

#include <numeric>

namespace pyflame_vision::backends::cuda {
namespace {

static_assert(pyflame_vision::cuda::Work::kThreadsPerBlock == kBandWarps * kWarpLanes);

/// Along a grid's second and third axes.
constexpr int kMostBlocks = 65535;

/// The bytes from one pixel to the next, where the kernel can read such pixels, or else 0.
int pixel_bytes_of(int channels, int64_t channel_stride, int64_t column_stride) {
  if (column_stride == 1) return 1;
  const bool is_interleaved = channel_stride == 1 && channels >= 3 && channels <= column_stride;
  return is_interleaved && column_stride <= 4 ? static_cast<int>(column_stride) : 0;
}

bool is_readable(const graph::Graph& graph) {
  const int channels = graph.source_spec().channels;
  if (const auto* tensor = std::get_if<Tensor>(&graph.source()))
    return pixel_bytes_of(channels, tensor->strides()[-3], tensor->strides()[-1]) != 0;
  return graph::is_encoded(graph.source()) && pixel_bytes_of(channels, 1, channels) != 0;
}

std::shared_ptr<const graph::TapTable> identity_taps(int size) {
  return graph::PlanCache::get<graph::TapTable>(graph::CacheKey("identity").add(size), [&] {
    graph::TapTable table;
    table.shift = table.stride = 1;
    table.first.resize(size);
    std::iota(table.first.begin(), table.first.end(), 0);
    table.count.assign(size, 1);
    table.fixed_weights.assign(size, 1 << table.shift);
    return table;
  });
}

/// An axis with no filter counts from its first position, so that its table is only as long as it.
BandAxis from_first_position(BandAxis axis) {
  if (axis.table != nullptr) return axis;
  axis.offset = axis.required().begin;
  axis.start -= axis.offset;
  return axis;
}

TapsRecord record_of(const BandAxis& axis, const PackedTaps& taps) {
  return {0,
          taps.entries,
          taps.groups,
          axis.start,
          static_cast<int16_t>(axis.step),
          static_cast<int16_t>(taps.shift)};
}

/// Bands of even height, in whole warps of the second pass where those fit. Tall ones share their
/// set-up among more pixels, but leave too few blocks to fill a GPU unless there are many images.
int tile_height(int height, int most, int64_t images) {
  most = std::min<int>(most, std::clamp<int64_t>(2 * images, 32, 256));
  const int64_t even = divided_up(height, divided_up(height, most));
  return static_cast<int>(std::min<int64_t>(divided_up(even, 4) * 4, most));
}

int64_t offset_of_image(const Planes& planes, int64_t index) {
  int64_t offset = 0;
  for (int axis = planes.batch_axes - 1; axis > 0; index /= planes.batch_shape[axis--])
    offset += index % planes.batch_shape[axis] * planes.batch_strides[axis];
  return offset + index * planes.batch_strides[0];
}

}  // namespace

const PackedTaps& BandJobs::taps_of(const BandAxis& axis, TapLayout layout) {
  if (!taps_) taps_ = KeptTaps::of(device_);
  if (axis.table == nullptr) return taps_->find(identity_taps(axis.size), layout);
  return taps_->find(*axis.table, layout);
}

std::optional<BandJobs::Fit> BandJobs::fit(const graph::Graph& graph) {
  std::optional<BandPattern> pattern = BandPattern::of(graph, mirrored_);
  // A random crop may happen to need no resize, and should not cost its batch another launch.
  if (!pattern || !(pattern->resizes() || images_ > 0) || !is_readable(graph) ||
      graph.spec().size.height > kMostBlocks ||
      graph.batch_shape().product() > kMostBlocks - images_)
    return std::nullopt;
  const bool wide = pattern->has_wide_weights |=
      !pattern->resizes() && batches_.begin()->first.has_wide_weights;
  const BandAxis& rows = pattern->rows;
  const Fit fit{*pattern, &taps_of(pattern->columns, {false, wide}),
                &taps_of(pattern->rows_first ? BandAxis{rows.size} : rows, {true, wide}),
                pattern->rows_first ? &taps_of(rows, {false, wide}) : nullptr};
  // The widest pixels, since a source on the CPU may be uploaded in another layout.
  if (fit.across->most_outputs[4] < 4 || fit.down->most_outputs[4] < 1) return std::nullopt;
  return fit;
}

void BandJobs::add(const Fit& fit, const Planes& source, Rect corner, const Planes& out) {
  const int pixel_bytes =
      pixel_bytes_of(source.channels, source.channel_stride, source.column_stride);
  const BandAxis columns = from_first_position(fit.pattern.columns),
                 rows = from_first_position(fit.pattern.rows);
  const int element_bytes = size_of(out.dtype);
  BandRecord record{
      .source =
          static_cast<uint64_t>(source.start + (rows.offset - corner.top) * source.row_stride +
                                (columns.offset - corner.left) * source.column_stride),
      .row_stride = source.row_stride,
      .plane_stride = source.channel_stride,
      .out = static_cast<uint64_t>(out.start),
      .out_channel_stride = out.channel_stride,
      .out_row_stride = out.row_stride,
      .out_column_stride = out.column_stride,
      .elements = elements_.find(fit.pattern.points(), source.channels),
      .across = record_of(columns, *fit.across),
      .down = record_of(fit.early != nullptr ? BandAxis{rows.size} : rows, *fit.down),
      .early = fit.early != nullptr ? record_of(rows, *fit.early) : TapsRecord{},
      .width = out.width,
      .height = out.height,
      .planes = pixel_bytes == 1 ? source.channels : 1,
      .channels_per_plane = pixel_bytes == 1 ? 1 : source.channels,
      .tile_width = std::min(fit.across->most_outputs[pixel_bytes], kWarpLanes) / 4 * 4,
      .tile_height = fit.down->most_outputs[pixel_bytes],
      .element_bytes = element_bytes,
      .is_uploaded = source.home == Home::upload,
      .stores_vectors = false};

  Batch& batch = batches_[{pixel_bytes, fit.pattern.has_wide_weights}];
  constexpr size_t kUsualBatch = 256;
  batch.jobs.reserve(kUsualBatch);
  const int64_t images =
      std::reduce(out.batch_shape, out.batch_shape + out.batch_axes, int64_t{1}, std::multiplies());
  for (int64_t i = 0; i < images; ++i) {
    batch.jobs.push_back({record, fit.across, fit.down, fit.early});
    BandRecord& added = batch.jobs.back().record;
    added.source += offset_of_image(source, i);
    added.out += offset_of_image(out, i);
    const uint64_t alignment = added.out | out.channel_stride | out.row_stride;
    added.stores_vectors =
        out.column_stride == element_bytes && (alignment & (4 * element_bytes - 1)) == 0;
  }
  images_ += images;
}

void BandJobs::write_records() {
  if (images_ != 0 && device_ != kCpu) last_tables_ = taps_->upload();
  for (auto& [variant, batch] : batches_) {
    batch.records = upload_.reserve(batch.jobs.size() * sizeof(BandRecord));
    auto* record = reinterpret_cast<BandRecord*>(upload_.at(batch.records));
    auto& [strips, bands, images] = batch.blocks;
    images = std::ssize(batch.jobs);
    for (Job& job : batch.jobs) {
      BandRecord& done = job.record;
      done.across.table = job.across->address;
      done.down.table = job.down->address;
      if (job.early != nullptr) done.early.table = job.early->address;
      done.tile_height = tile_height(done.height, done.tile_height, images);
      strips = std::max(strips, divided_up(done.width, done.tile_width));
      bands = std::max(bands, divided_up(done.height, done.tile_height));
      *record++ = done;
    }
  }
}

void BandJobs::launch(pyflame_vision::cuda::Work& work, uint64_t upload) const {
  if (last_tables_) work.read_constant(*last_tables_, taps_);
  for (const auto& [variant, batch] : batches_)
    work.launch(band_kernel(variant), batch.blocks, BandLaunch{upload, batch.records});
}

}  // namespace pyflame_vision::backends::cuda
