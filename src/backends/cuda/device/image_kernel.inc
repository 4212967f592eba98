// One thread makes one pixel of the output, by asking each level of its job for the pixels under
// it. All threads of a block follow the same records, so the branches on those do not diverge.

inline int mapped(const Context& context, const AxisRecord& axis, int i) {
  return axis.table < 0 ? axis.start + axis.step * i : context.at<int>(axis.table)[i];
}

/// Follows (y, x) back through the remaps from the last step down to `first`. Returns the step
/// whose fill it meets, or -1.
inline int trace_back(const Context& context, const ChainRecord& chain, int first, int& y, int& x) {
  const StepRecord* steps = context.at<StepRecord>(chain.steps);
#pragma unroll 1
  for (int i = chain.count - 1; i >= first; --i) {
    if (steps[i].kind != StepKind::remap) continue;
    const int row = mapped(context, steps[i].rows, y),
              column = mapped(context, steps[i].columns, x);
    if (row < 0 || column < 0) return i;
    y = steps[i].flag ? column : row;
    x = steps[i].flag ? row : column;
  }
  return -1;
}

/// The steps after `filled_by`, for the pixel that ends up at (y, x).
__noinline__ inline Pixel finish_chain(const Context& context, const ChainRecord& chain,
                                       int filled_by, int y, int x, Pixel pixel) {
  const StepRecord* steps = context.at<StepRecord>(chain.steps);
  if (filled_by >= 0)
    for_channels(steps[filled_by].output_channels - context.first_channel, [&](int c) {
      pixel.v[c] = context.at<double>(steps[filled_by].values)[context.first_channel + c];
    });
#pragma unroll 1
  for (int i = filled_by + 1; i < chain.count; ++i) {
    int row = y, column = x;
    if (!kLean && steps[i].kind >= StepKind::combine)
      trace_back(context, chain, i + 1, row, column);
    apply_point(context, steps[i], row, column, pixel);
  }
  return pixel;
}

/// `below(y, x)` gives the chain's input.
template <class Below>
__forceinline__ Pixel through_chain(const Context& context, const ChainRecord& chain, int y, int x,
                                    Below below) {
  int row = y, column = x;
  const int filled_by = trace_back(context, chain, 0, row, column);
  const Pixel input = filled_by < 0 ? below(row, column) : Pixel{};
  return chain.count == 0 ? input : finish_chain(context, chain, filled_by, y, x, input);
}

__noinline__ inline Pixel mixed_source(const Context& context, int y, int x) {
  const Planes& source = context.job->source;
  const StepRecord& step = *context.at<StepRecord>(context.job->mixing);
  const auto read = [&](int k) { return operand_at(source, context.source, k, y, x); };
  if (step.kind == StepKind::color_matrix) return mixed_channels(context, step, read);
  Pixel pixel{};
  for_channels(step.output_channels - context.first_channel, [&](int c) {
    pixel.v[c] = read(context.at<int>(step.values)[context.first_channel + c]);
  });
  return pixel;
}

__noinline__ inline Pixel first_level(const Context& context, int y, int x) {
  const Planes& source = context.job->source;
  return through_chain(context, context.job->chains[0], y, x, [&](int row, int column) {
    if constexpr (!kLean) {
      if (context.job->mixing >= 0) return mixed_source(context, row, column);
    }
    Pixel pixel{};
    for_channels(source.channels - context.first_channel, [&](int c) {
      pixel.v[c] = load<Value>(
          element_in(source, context.source, context.first_channel + c, row, column), source.dtype);
    });
    return pixel;
  });
}

/// The window of one output of a filter.
struct Window {
  Window(const Context& context, const FilterRecord& filter, int y, int x) {
    const int entry = mapped(context, filter.entries, filter.across ? x : y);
    first = context.at<int>(filter.first)[entry] - filter.origin;
    count = context.at<int>(filter.count)[entry];
    weights = filter.weights + (kHasDoubles && filter.in_doubles ? 8 : 4) * int64_t{entry} * filter.stride;
  }

  int first;
  int count;
  Offset weights;
};

/// `add(j, weight, sums)` adds tap j's channels.
template <class Add>
__forceinline__ Pixel fixed_sum(const Context& context, const FilterRecord& filter,
                                const Window& window, int channels, Add add) {
  uint32_t sums[kChannels];  // They wrap on the way at most, and end up within an int.
  for_channels(channels, [&](int c) { sums[c] = 1U << (filter.shift - 1); });
#pragma unroll 1
  for (int j = 0; j < window.count; ++j) add(j, context.at<uint32_t>(window.weights)[j], sums);
  Pixel pixel{};
  for_channels(channels, [&](int c) {
    const int level = static_cast<int>(sums[c]) >> filter.shift;
    pixel.v[c] = level < 0 ? 0 : level > 255 ? 255 : level;
  });
  return pixel;
}

template <class Below>
__forceinline__ Pixel filtered(const Context& context, const FilterRecord& filter, int channels,
                               int y, int x, Below below) {
  const Window window(context, filter, y, x);
  const auto tap = [&](int j) {
    return below(filter.across ? y : window.first + j, filter.across ? window.first + j : x);
  };
  if (filter.is_fixed) {
    return fixed_sum(
        context, filter, window, channels, [&](int j, uint32_t weight, uint32_t* sums) {
          const Pixel pixel = tap(j);
          for_channels(channels,
                       [&](int c) { sums[c] += static_cast<uint32_t>(pixel.v[c]) * weight; });
        });
  }
  Pixel sum{};
  if (kHasDoubles && filter.in_doubles) {
#pragma unroll 1
    for (int j = 0; j < window.count; ++j) {
      const Pixel pixel = tap(j);
      const double weight = context.at<double>(window.weights)[j];
      for_channels(channels, [&](int c) { sum.v[c] += pixel.v[c] * weight; });
    }
    return sum;
  }
  const int last_unfused = filter.in_fours ? (window.count - 1) / 4 * 4 : -1;
  const bool swaps = filter.second_first && window.count > 1;
#pragma unroll 1
  for (int turn = 0; turn < window.count; ++turn) {
    const int j = swaps && turn < 2 ? 1 - turn : turn;
    const Pixel pixel = tap(j);
    const float weight = context.at<float>(window.weights)[j];
    for_channels(channels, [&](int c) {
      const float value = pixel.v[c], before = sum.v[c];
      sum.v[c] = turn == 0           ? value * weight
                 : j <= last_unfused ? before + value * weight
                                     : std::fma(value, weight, before);
    });
  }
  return sum;
}

/// The usual job: two passes over bytes that are read in place, with no step before or between.
inline bool is_plain_resize(const Context& context) {
  const JobRecord& job = *context.job;
  return job.resamplers[1] == Resampler::filter && job.mixing < 0 && job.chains[0].count == 0 &&
         job.chains[1].count == 0 && context.at<FilterRecord>(job.resampler_records[0])->is_fixed &&
         context.at<FilterRecord>(job.resampler_records[1])->is_fixed;
}

/// It finds both windows once, and makes no calls.
__forceinline__ Pixel resized(const Context& context, int y, int x) {
  const Planes& source = context.job->source;
  const FilterRecord &inner = *context.at<FilterRecord>(context.job->resampler_records[0]),
                     &outer = *context.at<FilterRecord>(context.job->resampler_records[1]);
  const Window taps(context, inner, y, x), lines(context, outer, y, x);
  const int64_t tap_step = inner.across ? source.column_stride : source.row_stride,
                line_step = inner.across ? source.row_stride : source.column_stride,
                channel_step = source.channel_stride;
  const uint8_t* const corner = context.source + context.first_channel * channel_step +
                                taps.first * tap_step + lines.first * line_step;
  const int channels = source.channels - context.first_channel;
  return fixed_sum(context, outer, lines, channels, [&](int j, uint32_t share, uint32_t* totals) {
    const Pixel line =
        fixed_sum(context, inner, taps, channels, [&](int i, uint32_t weight, uint32_t* sums) {
          const uint8_t* const pixel = corner + j * line_step + i * tap_step;
          for_channels(channels, [&](int c) { sums[c] += pixel[c * channel_step] * weight; });
        });
    for_channels(channels, [&](int c) { totals[c] += static_cast<uint32_t>(line.v[c]) * share; });
  });
}

/// `Number` is what the positions and the sums are.
template <class Number>
__forceinline__ Pixel sampled(const Context& context, const WarpRecord& record,
                              const graph::Warp& warp, int channels, int y) {
  constexpr bool kPrecise = sizeof(Number) == 8;
  Number across, down;
  if constexpr (kPrecise)
    precise::locate_row(warp, y, &across, &down);
  else
    locate_row(warp, y, &across, &down);

  Pixel pixel{};
  if (warp.sampling == graph::Warp::Sampling::nearest) {
    const Number column = std::rint(across), row = std::rint(down);
    if (column >= 0 && column < warp.input.width && row >= 0 && row < warp.input.height)
      return first_level(context, row, column);
    for_channels(channels - context.first_channel,
                 [&](int c) { pixel.v[c] = warp.fill.values[channels + c]; });
    return pixel;
  }
  const auto fetch = [&](Number row, Number column) {
    const Pixel read = first_level(context, row, column);
    return std::array{Number(read.v[0]), Number(read.v[1]), Number(read.v[2]), Number(read.v[3])};
  };
  with_sampler(warp, [&]<int Taps, bool Pillow>() {
    std::array<Number, kChannels> values{};
    // Pillow's rule is always in doubles, and torch's only for float64 images.
    if constexpr (kPrecise && (Pillow || kHasDoubles))
      values = precise::interpolate<Taps, Pillow>(precise::Sampler<kChannels>(warp, 0), record.is_integral,
                                                  {across, warp.input.width}, {down, warp.input.height}, fetch);
    else if constexpr (!kPrecise && !Pillow)
      values = interpolate<Taps, false>(Sampler<kChannels>(warp, 0), record.is_integral,
                                        {across, warp.input.width}, {down, warp.input.height}, fetch);
    for_channels(kChannels, [&](int c) { pixel.v[c] = values[c]; });
  });
  return pixel;
}

__noinline__ inline Pixel warped(const Context& context, const WarpRecord& record, int channels,
                                 int y, int x) {
  const double* fill = context.at<double>(record.fill) + context.first_channel;
  graph::Warp warp{
      {record.input[0], record.input[1]},
      {record.canvas[0], record.canvas[1]},
      {record.window[0], record.window[1] + x, 1},
      {},
      record.projective,
      {record.is_displaced ? reinterpret_cast<const float*>(context.image_of(record.displacement))
                           : nullptr},
      graph::Warp::Sampling(record.sampling),
      graph::Rule(record.rule),
      {fill, record.has_fill ? channels - context.first_channel : 0}};
  for (int i = 0; i < 8; ++i) warp.to_source[i] = record.to_source[i];
  if (record.in_doubles) return sampled<double>(context, record, warp, channels, y);
  return sampled<float>(context, record, warp, channels, y);
}

__noinline__ inline Pixel second_level(const Context& context, int y, int x) {
  const JobRecord& job = *context.job;
  return through_chain(context, job.chains[1], y, x, [&](int row, int column) {
    if constexpr (!kLean) {
      if (job.resamplers[0] == Resampler::warp)
        return warped(context, *context.at<WarpRecord>(job.resampler_records[0]),
                      job.resampled_channels[0], row, column);
    }
    if (job.resamplers[0] == Resampler::none) return first_level(context, row, column);
    const FilterRecord& filter = *context.at<FilterRecord>(job.resampler_records[0]);
    return filtered(context, filter, job.resampled_channels[0], row, column,
                    [&](int j, int i) { return first_level(context, j, i); });
  });
}

extern "C" __global__ void __launch_bounds__(kBlockThreads) kernel(const Launch launch) {
  const JobRecord& job = record_of_block<JobRecord>(launch);
  const Planes& out = job.out;
  const uint32_t across = (out.width + kTileWidth - 1) / kTileWidth,
                 down = (out.height + kTileHeight - 1) / kTileHeight;
  const auto block = static_cast<uint32_t>(blockIdx.x - job.first_block);
  const int x = block % across * kTileWidth + threadIdx.x % kTileWidth;
  const int y = block / across % down * kTileHeight + threadIdx.x / kTileWidth;
  if (x >= out.width || y >= out.height) return;

  const uint32_t groups = (out.channels + kChannels - 1) / kChannels, plane = block / across / down;
  Context context{launch.upload, launch.scratch, &job, plane / groups, nullptr,
                  static_cast<int>(plane % groups * kChannels)};
  context.source = context.image_of(job.source);
  const Pixel pixel = through_chain(context, job.chains[2], y, x, [&](int row, int column) {
    if (is_plain_resize(context)) return resized(context, row, column);
    if (job.resamplers[1] == Resampler::none) return second_level(context, row, column);
    return filtered(context, *context.at<FilterRecord>(job.resampler_records[1]),
                    job.resampled_channels[1], row, column,
                    [&](int j, int i) { return second_level(context, j, i); });
  });
  uint8_t* const image = context.image_of(out);
  for_channels(out.channels - context.first_channel, [&](int c) {
    store(pixel.v[c], out.dtype, element_in(out, image, context.first_channel + c, y, x));
  });
}
