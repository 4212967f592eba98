#include "backends/cuda/submission.h"

#include <algorithm>

#include "backends/backend.h"
#include "passes/plan.h"
#include "pyflame_vision/backends/copies.h"
#include "pyflame_vision/core/overloaded.h"
#include "pyflame_vision/core/time_spent.h"

namespace pyflame_vision::backends::cuda {
namespace {

using graph::ImageSpec;

/// Starting as large as the last one saves growing it.
thread_local size_t last_upload_size = 0;

Planes cropped(Planes planes, Rect region) {
  planes.start += region.top * planes.row_stride + region.left * planes.column_stride;
  planes.height = region.height;
  planes.width = region.width;
  return planes;
}

Planes dense_planes(const Dims& shape, DType dtype, Home home, int64_t start) {
  return planes_of(Tensor(nullptr, dtype, shape, Tensor::contiguous_strides(shape), nullptr), home,
                   start);
}

}  // namespace

/// Gathers nodes for as long as they fit one job.
class Submission::Job {
 public:
  Job(Submission& owner, const Ready& source, const ImageSpec& spec)
      : owner_(&owner), source_(source), after_(source.after) {
    record_.mixing = -1;
    note(spec);
  }

  const ImageSpec& spec() const { return spec_; }

  bool takes(const graph::Node& node) const {
    if (std::holds_alternative<graph::Warp>(node)) return level_ == 0;
    if (const auto* point = std::get_if<graph::Point>(&node))
      return !mixes_groups(*point) || is_empty();
    const auto* filter = std::get_if<graph::Filter>(&node);
    return filter == nullptr || level_ == 0 ||
           (level_ == 1 && first_axis_ && *first_axis_ != filter->axis);
  }

  void add(const graph::Remap& remap) {
    add_step(owner_->recorder_.step(remap, spec_), remap.output(spec_));
  }

  void add(const graph::Point& point) {
    if (mixes_groups(point)) {
      record_.mixing = owner_->upload_.append_one(owner_->recorder_.step(point, spec_, nullptr));
      variant_.full = true;
      return note(point.output(spec_));
    }
    std::optional<Ready> operand;
    if (point.operand.graph) {
      operand = owner_->compute(*point.operand.graph, std::nullopt);
      operand->planes.roll = point.operand.roll;
      after_ = std::max(after_, operand->after);
    }
    add_step(owner_->recorder_.step(point, spec_, operand ? &operand->planes : nullptr),
             point.output(spec_));
  }

  void add(const graph::Filter& filter) {
    first_axis_ = filter.axis;
    add_resampler(Resampler::filter, owner_->recorder_.record(filter), filter.output(spec_));
  }

  void add(const graph::Warp& warp) {
    const std::optional<Planes> field =
        warp.displacement ? std::optional(owner_->reach(*warp.displacement)) : std::nullopt;
    variant_.full = true;
    add_resampler(Resampler::warp, owner_->recorder_.record(warp, spec_, field ? &*field : nullptr),
                  warp.output(spec_));
  }

  /// Without an `out`, it goes to the scratch, unless there is nothing to do.
  Ready finish(const Dims& batch, const std::optional<Planes>& out) {
    if (!out && is_empty()) return source_;
    record_.source = source_.planes;
    record_.out = out ? *out : owner_->temporary(batch, spec_);
    for (size_t i = 0; i < chains_.size(); ++i)
      record_.chains[i] = {owner_->upload_.append(chains_[i]), static_cast<int>(chains_[i].size())};
    Round& round = owner_->round(after_);
    record_.first_block = round.job_blocks;
    round.job_blocks += batch.product() * divided_up(spec_.channels, kChannels) *
                        divided_up(spec_.size.height, kTileHeight) *
                        divided_up(spec_.size.width, kTileWidth);
    round.jobs.push_back(record_);
    round.variant |= variant_;
    return {record_.out, after_ + 1};
  }

 private:
  bool is_empty() const { return level_ == 0 && chains_[0].empty() && record_.mixing < 0; }

  bool mixes_groups(const graph::Point& point) const {
    if (std::holds_alternative<graph::Premultiply>(point.op) && spec_.channels > kChannels)
      fail("cuda", "an image with alpha has at most ", kChannels, " channels, got ", spec_);
    return (std::holds_alternative<graph::SelectChannels>(point.op) ||
            std::holds_alternative<graph::ColorMatrix>(point.op)) &&
           std::max(spec_.channels, point.output(spec_).channels) > kChannels;
  }

  void note(const ImageSpec& spec) {
    spec_ = spec;
    variant_.wide |= spec.dtype == DType::int32 || size_of(spec.dtype) == 8;
  }

  void add_step(const StepRecord& step, const ImageSpec& output) {
    variant_.full |= step.kind >= StepKind::curve ||
                     (step.kind == StepKind::arithmetic && !is_floating(step.input));
    chains_[level_].push_back(step);
    note(output);
  }

  void add_resampler(Resampler kind, Offset record, const ImageSpec& output) {
    record_.resamplers[level_] = kind;
    record_.resampler_records[level_] = record;
    record_.resampled_channels[level_++] = spec_.channels;
    note(output);
  }

  Submission* owner_;
  Ready source_;
  size_t after_;
  ImageSpec spec_;
  JobRecord record_{};
  std::array<std::vector<StepRecord>, 3> chains_;
  int level_ = 0;
  std::optional<graph::Axis> first_axis_;
  Variant variant_;
};

Submission::Submission(Device device) : device_(device), upload_(device, last_upload_size) {}

void Submission::add(const graph::Graph& graph, const Tensor* out) {
  if (graph.batch_shape().product() == 0) return;
  const Planes result = out != nullptr ? reach(*out) : temporary(graph.batch_shape(), graph.spec());
  const std::optional<BandJobs::Fit> fit = bands_.fit(graph);
  if (!fit) return void(compute(graph, result));
  if (graph.device() != kCpu)
    return bands_.add(*fit, reach(std::get<Tensor>(graph.source())), {}, result);
  const Rect region = fit->pattern.required();
  bands_.add(*fit, source_of(graph, region).planes, region, result);
}

void Submission::add_copy(const Tensor& from, const Tensor& to) {
  if (std::max(from.shape()[-2], from.shape()[-1]) > 1 << 30)
    fail("cuda", "a side of ", from.shape(), " is too long to copy");
  const Planes source = reach(from);
  Job(*this, {source}, {source.channels, {source.height, source.width}, source.dtype})
      .finish(from.shape().slice(0, source.batch_axes), reach(to));
}

Submission::Ready Submission::compute(const graph::Graph& graph, const std::optional<Planes>& out) {
  std::vector<graph::Node> nodes = graph.nodes();
  const Rect region = passes::infer_bounds(nodes, graph.spec().size);
  const ImageSpec input{graph.source_spec().channels, region.size(), graph.source_spec().dtype};
  passes::fold_remaps(nodes, input);
  passes::fold_points(nodes, input);

  const Dims& batch = graph.batch_shape();
  Job job(*this, source_of(graph, region), input);
  for (const graph::Node& node : nodes) {
    const ImageSpec spec = job.spec();
    if (!job.takes(node)) job = Job(*this, job.finish(batch, std::nullopt), spec);
    std::visit(Overloaded{[&](const graph::Reduce& statistic) {
                            const Ready whole = job.finish(batch, std::nullopt);
                            job = Job(*this, reduce(statistic, whole, spec, batch),
                                      statistic.output(spec));
                          },
                          [&](const auto& kind) { job.add(kind); }},
               node);
  }
  return job.finish(batch, out);
}

Submission::Ready Submission::source_of(const graph::Graph& graph, Rect region) {
  return std::visit(Overloaded{[&](const Tensor& tensor) {
                                 return Ready{reach(tensor.narrow(-2, region.top, region.height)
                                                        .narrow(-1, region.left, region.width))};
                               },
                               [&](const std::shared_ptr<const graph::EncodedImage>& file) {
                                 return Ready{decoded(*file, region)};
                               },
                               [&](const std::shared_ptr<const graph::Derived>& source) {
                                 const Ready whole = derived(source);
                                 return Ready{cropped(whole.planes, region), whole.after};
                               }},
                    graph.source());
}

// A barrier runs on the CPU, so its input comes here and its result is uploaded.
Submission::Ready Submission::derived(const std::shared_ptr<const graph::Derived>& source) {
  if (const auto found = derived_.find(source); found != derived_.end()) return found->second;
  const graph::Graph& input = source->input;
  if (!source->barrier) return derived_.emplace(source, compute(input, std::nullopt)).first->second;
  const Tensor computed = empty_on(input.device(), input.shape(), input.spec().dtype);
  backend_for(input.device()).run(input, computed);
  const Tensor pixels = moved_to(kCpu, computed);
  for (int64_t i = 0; i < input.batch_shape().product(); ++i)
    source->barrier->run_in_place(pixels.select_flat(input.batch_shape().size(), i));
  return derived_.emplace(source, Ready{reach(pixels)}).first->second;
}

Submission::Ready Submission::reduce(const graph::Reduce& node, const Ready& input,
                                     const ImageSpec& spec, const Dims& batch) {
  const int64_t channels = batch.product() * spec.channels, rows = channels * spec.size.height;
  const int counters = node.statistic == graph::Reduce::Statistic::equalizing_table ? 257 : 1;
  Round& now = round(input.after);
  now.reduces.push_back({now.reduce_blocks, input.planes, temporary(batch, node.output(spec)),
                         static_cast<int>(node.statistic), batch.product(),
                         take_scratch(rows * 2 * int64_t{sizeof(double)}),
                         upload_.append(std::vector<uint32_t>(channels * counters)), counters});
  now.reduce_blocks += divided_up(rows, kBlockThreads);
  return {now.reduces.back().out, input.after + 1};
}

Planes Submission::reach(const Tensor& tensor) {
  if (tensor.device() != kCpu) {
    // The images of a batch mostly share one source and one result.
    const auto shares = [&](const Tensor& other) { return other.owner() == tensor.owner(); };
    if (std::none_of(on_device_.end() - std::min<int64_t>(std::ssize(on_device_), 2),
                     on_device_.end(), shares))
      on_device_.push_back(tensor);
    return planes_of(tensor, Home::device, reinterpret_cast<int64_t>(tensor.address()));
  }
  // A small part of a large image is gathered first.
  const bool is_sparse =
      tensor.end() - tensor.begin() > 2 * tensor.numel() * size_of(tensor.dtype());
  const Tensor sent = is_sparse ? tensor.clone() : tensor;
  const Offset start = upload_.append(std::span(sent.begin(), sent.end()));
  return planes_of(sent, Home::upload, start + (sent.bytes() - sent.begin()));
}

Planes Submission::decoded(const graph::EncodedImage& image, Rect region) {
  const Stopwatch stopwatch(time_spent().decoding);
  const Dims shape{region.height, region.width, image.spec().channels};
  const Tensor rows(nullptr, image.spec().dtype, shape, Tensor::contiguous_strides(shape), nullptr);
  const int64_t row_bytes = rows.byte_stride(0);
  const auto decoder = image.decode(region);
  const Offset start = upload_.reserve(region.height * row_bytes);
  for (int y = 0; y < region.height; ++y)
    std::memcpy(upload_.at(start + y * row_bytes), decoder->row(y), row_bytes);
  return planes_of(rows.move_axis(2, 0), Home::upload, start);
}

Offset Submission::take_scratch(int64_t bytes) {
  return std::exchange(scratch_bytes_, scratch_bytes_ + divided_up(bytes, 256) * 256);
}

Planes Submission::temporary(const Dims& batch, const ImageSpec& spec) {
  const Dims shape = batch + Dims{spec.channels, spec.size.height, spec.size.width};
  return dense_planes(shape, spec.dtype, Home::scratch,
                      take_scratch(Tensor::checked_bytes(shape, spec.dtype)));
}

Submission::Round& Submission::round(size_t number) {
  rounds_.resize(std::max(rounds_.size(), number + 1));
  return rounds_[number];
}

// Which jobs share a later round depends on the draws, so the lean kernel is not chosen by round.
Variant Submission::variant_of(const Round& round) const {
  Variant variant = round.variant;
  for (const Round& other : rounds_) variant.full |= other.variant.full;
  return variant;
}

void Submission::launch() {
  if (rounds_.empty() && bands_.batches().empty()) return;
  bands_.write_records();
  std::vector<std::pair<Offset, Offset>> records;
  for (const Round& round : rounds_)
    records.emplace_back(upload_.append(round.jobs), upload_.append(round.reduces));
  last_upload_size = upload_.size();

  pyflame_vision::cuda::Work work(device_);
  for (const Tensor& tensor : on_device_) work.use(tensor);
  const uint64_t upload = work.upload(upload_), scratch = work.temporary(scratch_bytes_);
  bands_.launch(work, upload);
  for (size_t i = 0; i < rounds_.size(); ++i) {
    const Round& round = rounds_[i];
    work.launch(image_kernel(variant_of(round)), {round.job_blocks},
                Launch{upload, scratch, records[i].first, static_cast<int>(round.jobs.size())});
    if (round.reduces.empty()) continue;
    work.launch(reduce_kernel(), {round.reduce_blocks},
                Launch{upload, scratch, records[i].second, static_cast<int>(round.reduces.size())});
  }
}

std::string Submission::source() {
  bands_.write_records();
  std::vector<const std::string*> kernels;
  std::string text;
  int launches = 0;
  const auto note = [&](const std::string& kernel, size_t jobs, int64_t blocks) {
    if (std::count(kernels.begin(), kernels.end(), &kernel) == 0) kernels.push_back(&kernel);
    text += concat("// launch ", ++launches, ": kernel ",
                   std::find(kernels.begin(), kernels.end(), &kernel) - kernels.begin() + 1,
                   ", jobs ", jobs, ", blocks ", blocks, '\n');
  };
  for (const auto& [variant, batch] : bands_.batches())
    note(band_kernel(variant), batch.jobs.size(), batch.blocks.x * batch.blocks.y * batch.blocks.z);
  for (const Round& round : rounds_) {
    if (!round.jobs.empty())
      note(image_kernel(variant_of(round)), round.jobs.size(), round.job_blocks);
    if (!round.reduces.empty()) note(reduce_kernel(), round.reduces.size(), round.reduce_blocks);
  }
  for (size_t i = 0; i < kernels.size(); ++i)
    text += concat("\n// ======== kernel ", i + 1, " ========\n", *kernels[i]);
  return text;
}

}  // namespace pyflame_vision::backends::cuda
