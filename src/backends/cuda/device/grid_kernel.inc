// One thread samples all channels at one position.

template <int Taps>
void sample_at(const GridLaunch& launch, int64_t n, int y, int x, Real grid_x, Real grid_y) {
  const Planes &source = launch.image, &out = launch.out;
  const graph::GridRule rule{graph::GridRule::Padding(launch.padding), launch.align_corners};
  const GridAxis x_axis(rule, source.width), y_axis(rule, source.height);
  const AxisTaps<Taps> across = x_axis.taps<Taps>(x_axis.position<Taps>(grid_x));
  const AxisTaps<Taps> down = y_axis.taps<Taps>(y_axis.position<Taps>(grid_y));
  uint8_t *const image = image_in(source, n), *const result = image_in(out, n);
  for (int c = 0; c < source.channels; ++c) {
    *reinterpret_cast<Real*>(element_in(out, result, c, y, x)) =
        grid_value(across, down, [&](int j, int i) {
          return element_at<Real>(element_in(source, image, c, static_cast<int>(down.safe[j]),
                                             static_cast<int>(across.safe[i])));
        });
  }
}

extern "C" __global__ void __launch_bounds__(kBlockThreads) kernel(const GridLaunch launch) {
  const Planes &grid = launch.grid, &out = launch.out;
  const int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  const int x = index % out.width, y = index / out.width % out.height;
  const int64_t n = index / out.width / out.height;
  if (n >= out.batch_shape[0]) return;

  const uint8_t* position = element_in(grid, image_in(grid, n), y, x, 0);
  const Real grid_x = load<Real>(position, grid.dtype),
             grid_y = load<Real>(position + grid.column_stride, grid.dtype);
  if (!(std::abs(grid_x) <= Real(launch.largest) && std::abs(grid_y) <= Real(launch.largest)))
    *reinterpret_cast<int*>(launch.flag) = 1;
  else if (launch.mode == 0)
    sample_at<1>(launch, n, y, x, grid_x, grid_y);
  else if (launch.mode == 1)
    sample_at<2>(launch, n, y, x, grid_x, grid_y);
  else
    sample_at<4>(launch, n, y, x, grid_x, grid_y);
}
