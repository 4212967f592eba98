#include <functional>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/cpu/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Computes a planar row from a planar row. Empty where an op has no vector kernel for its input.
using RowFunction = std::function<void(const Row& in, const Row& out)>;

template <class Kernel>
RowFunction for_each_channel(const ImageSpec& input, Kernel kernel) {
  return
      [kernel, channels = input.channels, width = input.size.width](const Row& in, const Row& out) {
        for (int c = 0; c < channels; ++c) kernel(in, out, c, width);
      };
}

RowFunction vectorise(const graph::Cast& cast, const ImageSpec& input) {
  const PointKernels::Convert convert = point_kernels()->find_cast(input.dtype, cast);
  if (convert == nullptr) return {};
  return for_each_channel(input, [=](const Row& in, const Row& out, int c, int width) {
    convert(in.channel(c), out.channel(c), width);
  });
}

RowFunction vectorise(const graph::Arithmetic& op, const ImageSpec& input) {
  if (input.dtype != DType::float32) return {};
  const auto kernel = point_kernels()->arithmetic;
  return for_each_channel(input, [&op, kernel](const Row& in, const Row& out, int c, int width) {
    kernel(in.channel<float>(c), op.op, static_cast<float>(op.constant(c)), out.channel<float>(c),
           width);
  });
}

RowFunction vectorise(const graph::Lookup& op, const ImageSpec& input) {
  const graph::LookupTable& table = *op.table;
  const PointKernels& kernels = *point_kernels();
  if (table.dtype == DType::float32) {
    return for_each_channel(input, [&](const Row& in, const Row& out, int c, int width) {
      if (table.forms.empty())
        kernels.look_up_floats(in.channel<uint8_t>(c), table.channels[c].data(),
                               out.channel<float>(c), width);
      else
        kernels.affine(in.channel<uint8_t>(c), table.forms[c], out.channel<float>(c), width);
    });
  }
  std::vector<std::array<uint8_t, graph::LookupTable::kEntries>> bytes(input.channels);
  for (int c = 0; c < input.channels; ++c)
    std::copy(table.channels[c].begin(), table.channels[c].end(), bytes[c].begin());
  return for_each_channel(input, [&kernels, bytes](const Row& in, const Row& out, int c,
                                                   int width) {
    kernels.look_up_bytes(in.channel<uint8_t>(c), bytes[c].data(), out.channel<uint8_t>(c), width);
  });
}

RowFunction vectorise(const graph::Premultiply& op, const ImageSpec& input) {
  const int last = input.channels - 1;
  return for_each_channel(input, [&op, last](const Row& in, const Row& out, int c, int width) {
    const auto* alpha = in.channel<uint8_t>(last);
    const auto* colour = in.channel<uint8_t>(c);
    for (int x = 0; x < width; ++x)
      out.channel<uint8_t>(c)[x] = c == last ? alpha[x] : op.apply(colour[x], alpha[x]);
  });
}

// The op's scalar definition, a pixel at a time, for rare dtypes.
RowFunction interpret(const graph::Point& point, const ImageSpec& input, const ImageSpec& output) {
  return [&point, input, output, pixel = std::vector<double>(input.channels),
          result = std::vector<double>(output.channels)](const Row& in, const Row& out) mutable {
    for (int x = 0; x < input.size.width; ++x) {
      for (int c = 0; c < input.channels; ++c)
        pixel[c] = load_value(in.from_column(x).channel(c), input.dtype);
      point.evaluate(pixel, input.dtype, result);
      for (int c = 0; c < output.channels; ++c)
        store_value(result[c], output.dtype, out.from_column(x).channel(c));
    }
  };
}

class PointRows final : public ComputedRows {
 public:
  PointRows(RowsPtr input, const graph::Point& point)
      : ComputedRows(point.output(input->spec())),
        input_(std::move(input)),
        compute_(
            std::visit([&](const auto& op) { return vectorise(op, input_->spec()); }, point.op)) {
    if (!compute_) compute_ = interpret(point, input_->spec(), spec());
  }

  void write(int y, const Row& out) override { compute_(input_->read_planar(y), out); }

 private:
  RowsPtr input_;
  RowFunction compute_;
};

}  // namespace

RowsPtr point_rows(RowsPtr input, const graph::Point& point) {
  return std::make_unique<PointRows>(std::move(input), point);
}

}  // namespace pyflame_vision::backends::cpu
