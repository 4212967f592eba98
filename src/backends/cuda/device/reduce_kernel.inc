// One thread takes one row of one channel, and the last to end a channel finishes it. Sums keep the
// CPU's order, so they have its bits.

enum class Statistic : int { mean, rounded_mean, range, equalizing_table, stretching_table };

template <class Read>
double sum_of_row(int width, Read read) {
  double lanes[8] = {}, sum = 0;
  int x = 0;
  for (; x + 8 <= width; x += 8) {
#pragma unroll
    for (int i = 0; i < 8; ++i) lanes[i] += read(x + i);
  }
  for (const double lane : lanes) sum += lane;
  for (; x < width; ++x) sum += read(x);
  return sum;
}

/// Other blocks wrote what this reads, so it must not come from this one's cache.
inline void finish_channel(const ReduceRecord& job, const volatile double* rows,
                           const volatile uint32_t* histogram, uint8_t* out) {
  const auto statistic = Statistic(job.statistic);
  if (statistic == Statistic::equalizing_table) return write_equalizing_table(histogram, out);
  const double infinity = __uint_as_float(0x7F800000);
  double sum = 0, least = infinity, greatest = -infinity;
  for (int y = 0; y < job.source.height; ++y) {
    const double first = rows[2 * y], second = rows[2 * y + 1];
    sum += first;
    least = first < least ? first : least;
    greatest = second > greatest ? second : greatest;
  }
  if (statistic == Statistic::stretching_table) return write_stretching_table(least, greatest, out);
  const double mean = sum / (1.0 * job.source.height * job.source.width);
  const double value = statistic == Statistic::mean    ? mean
                       : statistic == Statistic::range ? least
                                                       : std::floor(mean + 0.5);
  store(value, job.out.dtype, out);
  if (statistic == Statistic::range) store(greatest, job.out.dtype, out + job.out.column_stride);
}

extern "C" __global__ void __launch_bounds__(kBlockThreads) kernel(const Launch launch) {
  const ReduceRecord& job = record_of_block<ReduceRecord>(launch);
  const Planes& source = job.source;
  const int64_t row = (blockIdx.x - job.first_block) * kBlockThreads + threadIdx.x;
  const int64_t plane = row / source.height, image = plane / source.channels,
                channel = plane % source.channels;
  if (image >= job.images) return;

  const uint8_t* first = element_in(source, image_in(source, image, launch.upload, launch.scratch),
                                    channel, row % source.height, 0);
  const auto read = [&](int x) {
    return load<double>(first + x * source.column_stride, source.dtype);
  };
  double* const rows = uploaded<double>(launch.scratch, job.rows);
  uint32_t* const counters =
      uploaded<uint32_t>(launch.upload, job.counters) + plane * job.counters_per_channel;
  if (Statistic(job.statistic) == Statistic::equalizing_table) {
    for (int x = 0; x < source.width; ++x) atomicAdd(counters + 1 + static_cast<int>(read(x)), 1U);
  } else if (Statistic(job.statistic) <= Statistic::rounded_mean) {
    rows[2 * row] = rows[2 * row + 1] = sum_of_row(source.width, read);
  } else {
    double least = read(0), greatest = least;
    for (int x = 1; x < source.width; ++x) {
      const double value = read(x);
      least = value < least ? value : least;
      greatest = value > greatest ? value : greatest;
    }
    rows[2 * row] = least;
    rows[2 * row + 1] = greatest;
  }

  __threadfence();
  if (atomicAdd(counters, 1U) + 1 != static_cast<uint32_t>(source.height)) return;
  __threadfence();
  finish_channel(
      job, rows + 2 * plane * source.height, counters + 1,
      element_in(job.out, image_in(job.out, image, launch.upload, launch.scratch), channel, 0, 0));
}
