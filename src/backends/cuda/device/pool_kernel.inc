// One thread makes one bin of one channel of one region, from the taps that the CPU uses too.

struct Tap {
  int index;
  Real weight;
};

struct Bin {
  Bin(uint64_t upload, const BinsRecord& bins, int number) {
    const int* ends = uploaded<const int>(upload, bins.ends);
    const Tap* taps = uploaded<const Tap>(upload, bins.taps);
    first = taps + (number == 0 ? 0 : ends[number - 1]);
    last = taps + ends[number];
  }
  const Tap* begin() const { return first; }
  const Tap* end() const { return last; }

  const Tap* first;
  const Tap* last;
};

extern "C" __global__ void __launch_bounds__(kBlockThreads) kernel(const PoolLaunch launch) {
  const Planes &features = launch.features, &out = launch.out;
  const int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  const int x = index % out.width, y = index / out.width % out.height;
  const int64_t plane = index / out.width / out.height, channel = plane % out.channels,
                number = plane / out.channels;
  if (number >= out.batch_shape[0]) return;

  const RegionRecord& region = uploaded<const RegionRecord>(launch.upload, launch.regions)[number];
  const Bin down(launch.upload, region.down, y), across(launch.upload, region.across, x);
  uint8_t* const image = image_in(features, region.image);
  const bool is_empty = down.first == down.last || across.first == across.last;
  Real pooled = launch.largest && !is_empty ? -0x1.fffffep127F : 0;
  for (const Tap& row : down) {
    for (const Tap& column : across) {
      const Real value =
          element_at<Real>(element_in(features, image, channel, row.index, column.index));
      pooled = !launch.largest  ? fused(value, row.weight * column.weight, pooled)
               : value > pooled ? value
                                : pooled;
    }
  }
  *reinterpret_cast<Real*>(element_in(out, image_in(out, number), channel, y, x)) = pooled;
}
