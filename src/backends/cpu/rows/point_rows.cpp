#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/rows/double_rows.h"
#include "backends/cpu/rows/rows.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Computes planar row `y` from a planar row.
using RowFunction = std::function<void(int y, const Row& in, const Row& out)>;

bool is_bit_mask(const std::array<uint8_t, graph::LookupTable::kEntries>& table) {
  const int keep = table.back() ^ table.front();
  uint8_t differing = 0;
  for (int level = 0; level < std::ssize(table); ++level)
    differing |= table[level] ^ (level & keep) ^ table.front();
  return differing == 0;
}

ImageSpec in_floats(const ImageSpec& spec) { return {spec.channels, spec.size, DType::float32}; }

/// Makes the row function of each op, for one input.
class RowFunctions {
 public:
  RowFunctions(const ImageSpec& input, Rows* operand) : input_(input), operand_(operand) {}

  RowFunction operator()(const graph::Cast& op) const {
    if (op.dtype == input_.dtype)
      return [spec = input_](int, const Row& in, const Row& out) { copy_row(in, out, spec); };
    const PointKernels::Convert convert = kernels_.find_cast(input_.dtype, op);
    if (convert == nullptr) return by_value(op);
    return by_channel([=](const Row& in, const Row& out, int c, int width) {
      convert(in.channel(c), out.channel(c), width);
    });
  }

  RowFunction operator()(const graph::Arithmetic& op) const {
    if (input_.dtype != DType::float32) return by_value(op);
    return by_channel(
        [&op, kernel = kernels_.arithmetic](const Row& in, const Row& out, int c, int width) {
          kernel(in.channel<float>(c), op.op, static_cast<float>(op.constant(c)),
                 out.channel<float>(c), width);
        });
  }

  RowFunction operator()(const graph::Curve& op) const {
    if (input_.dtype != DType::float32) return by_value(op);
    return by_channel(
        [&op, kernel = mixing_.curve](const Row& in, const Row& out, int c, int width) {
          kernel(in.channel<float>(c), op, out.channel<float>(c), width);
        });
  }

  RowFunction operator()(const graph::Lookup& op) const {
    const graph::LookupTable& table = *op.table;
    if (table.dtype == DType::float32) {
      return by_channel(
          [&table, &kernels = kernels_](const Row& in, const Row& out, int c, int width) {
            if (table.forms.empty())
              kernels.look_up_floats(in.channel<uint8_t>(c), table.channels[c].data(),
                                     out.channel<float>(c), width);
            else
              kernels.affine(in.channel<uint8_t>(c), table.forms[c], out.channel<float>(c), width);
          });
    }
    std::vector<std::array<uint8_t, graph::LookupTable::kEntries>> bytes(input_.channels);
    for (int c = 0; c < input_.channels; ++c)
      std::copy(table.channels[c].begin(), table.channels[c].end(), bytes[c].begin());
    if (std::all_of(bytes.begin(), bytes.end(), is_bit_mask)) {  // As for invert and posterize.
      return by_channel(
          [kernel = kernels_.mask_bytes, bytes](const Row& in, const Row& out, int c, int width) {
            kernel(in.channel<uint8_t>(c), bytes[c].back() ^ bytes[c].front(), bytes[c].front(),
                   out.channel<uint8_t>(c), width);
          });
    }
    return by_channel([kernel = kernels_.look_up_bytes, bytes = std::move(bytes)](
                          const Row& in, const Row& out, int c, int width) {
      kernel(in.channel<uint8_t>(c), bytes[c].data(), out.channel<uint8_t>(c), width);
    });
  }

  RowFunction operator()(const graph::LookupInOperand& /*op*/) const {
    return by_channel([kernel = kernels_.look_up_bytes, tables = operand_->read_planar(0)](
                          const Row& in, const Row& out, int c, int width) {
      kernel(in.channel<uint8_t>(c), tables.channel<uint8_t>(c), out.channel<uint8_t>(c), width);
    });
  }

  RowFunction operator()(const graph::Premultiply& op) const {
    return by_channel(
        [&op, last = input_.channels - 1](const Row& in, const Row& out, int c, int width) {
          const auto* alpha = in.channel<uint8_t>(last);
          const auto* colour = in.channel<uint8_t>(c);
          auto* to = out.channel<uint8_t>(c);
          for (int x = 0; x < width; ++x)
            to[x] = c == last ? alpha[x] : op.apply(colour[x], alpha[x]);
        });
  }

  RowFunction operator()(const graph::SelectChannels& op) const {
    return [&op, bytes = plane_bytes()](int, const Row& in, const Row& out) {
      for (int c = 0; c < std::ssize(op.sources); ++c)
        std::memcpy(out.channel(c), in.channel(op.sources[c]), bytes);
    };
  }

  RowFunction operator()(const graph::ColorFormula& op) const {
    if (input_.dtype == DType::float64) return on_doubles(op);
    return [&op, kernel = mixing_for_input().formula, input = input_,
            output = op.output(in_floats(input_)),
            bytes = plane_bytes()](int, const Row& in, const Row& out) {
      kernel(in.four_from(0, input), op, out.up_to_four_from(0, output), input.size.width);
      for (int c = 3; c < output.channels; ++c) std::memcpy(out.channel(c), in.channel(c), bytes);
    };
  }

  RowFunction operator()(const graph::ColorMatrix& op) const {
    if (input_.dtype == DType::float64) return on_doubles(op);
    return [&op, weights = std::vector<float>(op.weights.begin(), op.weights.end()),
            kernel = mixing_.weighted_sum, input = input_](int, const Row& in, const Row& out) {
      for (int c = 0; c < std::ssize(op.offsets); ++c)
        kernel(in.data, in.channel_stride, &weights[size_t{1} * c * input.channels], input.channels,
               static_cast<float>(op.offsets[c]), out.channel<float>(c), input.size.width);
    };
  }

  RowFunction operator()(const graph::Combine& op) const {
    const bool broadcast =
        op.function == graph::Combine::Function::stretch || operand_->spec().size != input_.size;
    return [&op, broadcast, kernel = mixing_for_input().combine, operand = operand_,
            input = input_](int y, const Row& in, const Row& out) {
      const Row other = operand->read_planar(broadcast ? 0 : y);
      for (int c = 0; c < input.channels; ++c) {
        const int k = operand->spec().channels == 1 ? 0 : c;
        if (input.dtype == DType::float64)
          combine_doubles(op, in.channel<double>(c), other.channel<double>(k), broadcast,
                          out.channel<double>(c), input.size.width);
        else
          kernel(in.channel(c), op, other.channel<float>(k), broadcast, out.channel<float>(c),
                 input.size.width);
      }
    };
  }

  RowFunction operator()(const graph::Paste& op) const {
    return
        [rect = op.rect, operand = operand_, spec = input_](int y, const Row& in, const Row& out) {
          copy_row(in, out, spec);
          if (y >= rect.top && y < rect.bottom())
            operand->write(y - rect.top, out.from_column(rect.left));
        };
  }

 private:
  const MixingKernels::ForInput& mixing_for_input() const {
    return input_.dtype == DType::uint8 ? mixing_.on_bytes : mixing_.on_floats;
  }

  size_t plane_bytes() const { return size_t{1} * input_.size.width * size_of(input_.dtype); }

  template <class Kernel>
  RowFunction by_channel(Kernel kernel) const {
    return [kernel = std::move(kernel), channels = input_.channels, width = input_.size.width](
               int, const Row& in, const Row& out) {
      for (int c = 0; c < channels; ++c) kernel(in, out, c, width);
    };
  }

  template <class Op>
  RowFunction on_doubles(const Op& op) const {
    return [&op, input = input_](int, const Row& in, const Row& out) {
      apply_to_doubles(op, input, in, out);
    };
  }

  // The op's scalar definition, for rare dtypes.
  template <class Op>
  RowFunction by_value(const Op& op) const {
    return by_channel([&op, from = input_.dtype, to = op.output(input_).dtype](
                          const Row& in, const Row& out, int c, int width) {
      for (int x = 0; x < width; ++x)
        store_value(op.map(load_value(in.channel(c) + x * size_of(from), from), c, from), to,
                    out.channel(c) + x * size_of(to));
    });
  }

  ImageSpec input_;
  Rows* operand_;
  const PointKernels& kernels_ = *point_kernels();
  const MixingKernels& mixing_ = *mixing_kernels();
};

class PointRows final : public ComputedRows {
 public:
  PointRows(RowsPtr input, const graph::Point& point, RowsPtr operand)
      : ComputedRows(point.output(reads_bytes_as_floats(point, input->spec())
                                      ? in_floats(input->spec())
                                      : input->spec())),
        input_(std::move(input)),
        operand_(std::move(operand)),
        compute_(std::visit(RowFunctions(input_->spec(), operand_.get()), point.op)) {}

  void write(int y, const Row& out) override { compute_(y, input_->read_planar(y), out); }

 private:
  RowsPtr input_;
  RowsPtr operand_;
  RowFunction compute_;
};

}  // namespace

bool reads_bytes_as_floats(const graph::Point& point, const ImageSpec& input) {
  return input.dtype == DType::uint8 &&
         (std::holds_alternative<graph::Combine>(point.op) ||
          (std::holds_alternative<graph::ColorFormula>(point.op) && input.channels == 3));
}

RowsPtr point_rows(RowsPtr input, const graph::Point& point, RowsPtr operand) {
  return std::make_unique<PointRows>(std::move(input), point, std::move(operand));
}

}  // namespace pyflame_vision::backends::cpu
