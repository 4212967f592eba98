#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "backends/backend.h"

namespace pyflame_vision::backends {
namespace {

using graph::ImageSpec;

std::byte* address(const Tensor& image, int c, int y, int x) {
  return image.bytes() + c * image.byte_stride(0) + y * image.byte_stride(1) +
         x * image.byte_stride(2);
}

double value(const Tensor& image, int c, int y, int x) {
  return load_value(address(image, c, y, x), image.dtype());
}

Tensor allocate(const ImageSpec& spec) {
  return Tensor::empty({spec.channels, spec.size.height, spec.size.width}, spec.dtype);
}

template <class Visit>
void for_each_value(const Tensor& image, Visit visit) {
  for (int y = 0; y < image.shape()[1]; ++y)
    for (int x = 0; x < image.shape()[2]; ++x)
      for (int c = 0; c < image.shape()[0]; ++c) visit(c, y, x, address(image, c, y, x));
}

Tensor decode_whole(const graph::EncodedImage& encoded) {
  const ImageSpec spec = encoded.spec();
  const Tensor rows = Tensor::empty({spec.size.height, spec.size.width, spec.channels}, spec.dtype);
  const auto decoder = encoded.decode(Rect::covering(spec.size));
  for (int y = 0; y < spec.size.height; ++y)
    std::memcpy(rows.select(0, y).bytes(), decoder->row(y), rows.byte_stride(0));
  return rows.move_axis(2, 0);
}

void compute(const graph::Remap& remap, const Tensor& in, const Tensor& out) {
  const Tensor turned = remap.transpose ? in.move_axis(1, 2) : in;
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    const int row = remap.rows[y];
    const int column = remap.columns[x];
    if (row == graph::AxisMap::kFill || column == graph::AxisMap::kFill)
      store_value(remap.fill[c], out.dtype(), to);
    else
      std::memcpy(to, address(turned, c, row, column), size_of(out.dtype()));
  });
}

template <class Tap>
double fixed_sum(const graph::Filter& filter, int i, Tap tap) {
  const int shift = filter.table->shift;
  int64_t sum = int64_t{1} << (shift - 1);
  for (int j = 0; j < filter.count(i); ++j)
    sum += static_cast<int64_t>(tap(j)) * filter.fixed_weights(i)[j];
  return static_cast<double>(std::clamp<int64_t>(sum >> shift, 0, 255));
}

template <class Tap>
double float_sum(const graph::Filter& filter, int i, Tap tap) {
  const auto order = graph::SumOrder::of(filter.table->summation, filter.count(i));
  const float* weights = filter.weights(i);
  float sum = tap(order.start) * weights[order.start];
  for (int j = 0; j < filter.count(i); ++j) {
    if (j == order.start) continue;
    sum = j <= order.last_unfused ? sum + tap(j) * weights[j] : std::fma(tap(j), weights[j], sum);
  }
  return sum;
}

void compute(const graph::Filter& filter, const Tensor& in, const Tensor& out) {
  const bool across = filter.axis == graph::Axis::x;
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    const int i = across ? x : y;
    const auto tap = [&](int j) {
      const int position = filter.first(i) + j;
      return static_cast<float>(across ? value(in, c, y, position) : value(in, c, position, x));
    };
    const bool fixed = filter.table->is_fixed();
    store_value(fixed ? fixed_sum(filter, i, tap) : float_sum(filter, i, tap), out.dtype(), to);
  });
}

void compute(const graph::Point& point, const Tensor& in, const Tensor& out) {
  std::vector<double> pixel(in.shape()[0]);
  std::vector<double> result(out.shape()[0]);
  for_each_value(out, [&](int c, int y, int x, std::byte* to) {
    if (c == 0) {
      for (int k = 0; k < std::ssize(pixel); ++k) pixel[k] = value(in, k, y, x);
      point.evaluate(pixel, in.dtype(), result);
    }
    store_value(result[c], out.dtype(), to);
  });
}

void run_one(const graph::Graph& graph, Tensor image, const Tensor& out) {
  ImageSpec spec = graph.source_spec();
  for (const graph::Node& node : graph.nodes()) {
    spec = graph::output_of(node, spec);
    const Tensor next = allocate(spec);
    std::visit([&](const auto& kind) { compute(kind, image, next); }, node);
    image = next;
  }
  compute(graph::Remap::identity(spec.size), image, out);
}

class ReferenceBackend final : public Backend {
 public:
  bool available() const override { return true; }

  void run(const graph::Graph& graph, const Tensor& out) const override {
    const auto* batch = std::get_if<Tensor>(&graph.source());
    if (batch == nullptr) return run_one(graph, decode_whole(*std::get<1>(graph.source())), out);
    const int axes = graph.batch_shape().size();
    for (int64_t i = 0; i < graph.batch_shape().product(); ++i)
      run_one(graph, batch->select_flat(axes, i), out.select_flat(axes, i));
  }
};

}  // namespace

const Backend& reference_backend() {
  static const ReferenceBackend backend;
  return backend;
}

}  // namespace pyflame_vision::backends
