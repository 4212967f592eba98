#include <algorithm>

#include "nn/plan/products.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "runtime/patches.h"

namespace pyflame_vision::nn {
namespace {

Size sides_of(const Dims& shape) {
  return {static_cast<int>(shape[2]), static_cast<int>(shape[3])};
}

/// One convolution, and the ways to compute it.
class Convolution {
 public:
  Convolution(Program& program, const View& in, const op::Conv& conv, const View& out,
              const Tail& tail)
      : program_(program),
        in_(in),
        conv_(conv),
        out_(out),
        tail_(tail),
        kernel_(sides_of(conv.weight.shape())) {}

  void add() {
    if (is_depthwise(conv_)) return add_depthwise();
    if (suits_winograd()) return add_winograd();
    if (cuts_patches()) return add_patches();
    add_direct();
  }

 private:
  std::shared_ptr<const Packed> weights(Packing packing) const {
    return packed({packing, conv_.weight, conv_.bias, tail_.norm, conv_.groups});
  }

  std::string label(const char* method) const {
    return concat(method, ' ', kernel_, ' ', in_.shape, " to ", out_.shape);
  }

  /// The input, channels last, with its zeros around it.
  View padded_input() {
    const Size size = sides_of(in_.shape), before = conv_.before, count = sides_of(out_.shape);
    const auto needed = [&](int Size::*axis) {
      const int64_t reach = int64_t{count.*axis - 1} * conv_.stride.*axis +
                            int64_t{kernel_.*axis - 1} * conv_.dilation.*axis + 1;
      return std::max<int64_t>(reach, before.*axis + size.*axis);
    };
    const Dims shape{in_.shape[0], in_.shape[1], needed(&Size::height), needed(&Size::width)};
    if (shape == in_.shape) return dense_in(program_, in_, kChannelsLast);
    const View padded = program_.allocate(shape, kChannelsLast);
    View zero = program_.constant(Value::constant(0.0).tensor());
    zero.strides = {0, 0, 0, 0};
    for (const auto& [axis, first, length] :
         {std::tuple{2, before.height, size.height}, {3, before.width, size.width}}) {
      add_copy(program_, padded.narrowed(axis, 0, first), zero);
      add_copy(program_, padded.narrowed(axis, first + length, shape[axis] - first - length), zero);
    }
    add_copy(program_,
             padded.narrowed(2, before.height, size.height).narrowed(3, before.width, size.width),
             in_);
    return padded;
  }

  void add_direct() {
    const View in = padded_input();
    const auto filters = weights(Packing::by_tap);
    const int64_t pixel = in.shape[1], row = in.shape[3] * pixel, image = in.shape[2] * row;
    Gather gather{.row_stride = pixel, .taps = {}, .depth = filters->depth};
    // A row of the kernel is then one run, which is what makes three colours worth a loop.
    const bool joins_columns = conv_.dilation.width == 1 && filters->depth == pixel;
    if (joins_columns) gather.depth *= kernel_.width;
    for (int64_t j = 0; j < kernel_.height; ++j)
      for (int64_t i = 0; i < (joins_columns ? 1 : kernel_.width); ++i)
        gather.taps.push_back(j * conv_.dilation.height * row + i * conv_.dilation.width * pixel);
    const bool is_pointwise = sides_of(in.shape) == sides_of(out_.shape);
    for (int64_t n = 0; n < out_.shape[0] && !is_pointwise; ++n)
      for (int64_t y = 0; y < out_.shape[2]; ++y)
        for (int64_t x = 0; x < out_.shape[3]; ++x)
          gather.rows.push_back(n * image + y * conv_.stride.height * row +
                                x * conv_.stride.width * pixel);
    add_product(program_, label("conv"), in, std::move(gather), filters, out_, out_.shape[1],
                tail_);
  }

  /// As a vision transformer's first layer does, from planes.
  bool cuts_patches() const {
    return kernel_.height == kernel_.width && kernel_.width >= 8 && conv_.stride == kernel_ &&
           conv_.groups == 1 && conv_.dilation == Size{1, 1} && conv_.before == Size{0, 0} &&
           in_.is_contiguous();
  }

  void add_patches() {
    const int64_t depth = conv_.weight.shape().slice(1, 4).product();
    const View patches = program_.allocate({in_.shape[0], out_.shape[2] * out_.shape[3], depth});
    program_.add({concat("im2patch ", in_.shape), in_.shape[0],
                  [in = in_, patches, side = kernel_.width](const Frame& frame, int64_t n) {
                    const auto image_of = [&](const View& view) {
                      return Tensor(frame[view], DType::float32, view.shape, view.strides, nullptr)
                          .select(0, n);
                    };
                    Image image(image_of(in));
                    store_as_patches(image, side, "conv2d");
                    evaluate_into(image, image_of(patches));
                  }},
                 {in_, patches});
    add_product(program_, label("patch embedding"), patches, {.row_stride = depth, .depth = depth},
                weights(Packing::as_stored), out_, out_.shape[1], tail_);
  }

  void add_depthwise() {
    const View in = dense_in(program_, in_, kChannelsLast), out = out_;
    const int64_t height = out.shape[2],
                  each = items_per_task(out.shape[1] * out.shape[3], 1 << 12);
    const int64_t parts = divided_up(height, each);
    const Depthwise layout{
        nullptr,        sides_of(in.shape), in.shape[1], kernel_, conv_.stride,
        conv_.dilation, conv_.before,       nullptr,     nullptr, static_cast<int>(out.shape[3])};
    program_.add({label("depthwise") + label_of(tail_), in.shape[0] * parts,
                  [=, tail = tail_, filters = weights(Packing::depthwise),
                   kernel = window_kernels().depthwise](const Frame& frame, int64_t task) {
                    Depthwise conv = layout;
                    conv.in = frame[in] + task / parts * in.shape.slice(1, 4).product();
                    conv.out = frame[out] + task / parts * out.shape.slice(1, 4).product();
                    conv.weights = filters->weights.data<float>();
                    conv.epilogue = epilogue_in(frame, *filters, tail);
                    kernel(conv, part_of(height, each, task % parts));
                  }},
                 {in, out});
  }

  Size tiles_per_image() const {
    return {static_cast<int>(divided_up(out_.shape[2], 4)),
            static_cast<int>(divided_up(out_.shape[3], 4))};
  }
  int64_t tile_count() const {
    return out_.shape[0] * tiles_per_image().height * tiles_per_image().width;
  }

  /// It needs a quarter of the multiplications, but four times the weights, which must be used
  /// often enough to be worth fetching.
  bool suits_winograd() const {
    const auto fills_vectors = [](int64_t channels) {
      return channels >= 32 && channels % 16 == 0;
    };
    return kernel_ == Size{3, 3} && conv_.stride == Size{1, 1} && conv_.dilation == Size{1, 1} &&
           conv_.groups == 1 && fills_vectors(in_.shape[1]) && fills_vectors(out_.shape[1]) &&
           tile_count() >= 12 && 8 * tile_count() <= out_.shape.product() / out_.shape[1];
  }

  void add_winograd() {
    const View in = dense_in(program_, in_, kChannelsLast);
    const int64_t most = std::max<int64_t>((1 << 13) / std::max(in.shape[1], out_.shape[1]), 96);
    const int64_t each =
        rounded_up(divided_up(tile_count(), divided_up(tile_count(), most)), kTileRows);
    for (int64_t part = 0; part < divided_up(tile_count(), each); ++part)
      add_winograd_tiles(in, part_of(tile_count(), each, part));
  }

  void add_winograd_tiles(const View& in, Range range) {
    const WindowKernels* kernels = &window_kernels();
    const auto filters = weights(Packing::winograd);
    const View out = out_;
    const int64_t count = range.end - range.begin, depth = in.shape[1], columns = out.shape[1];
    // An odd number of cache lines keeps the 36 planes out of each other's cache sets.
    const auto planes = [&](int64_t channels) {
      return program_.allocate({36, count * channels | 16});
    };
    const View spread = planes(depth), products = planes(columns);
    const auto tiles = [first = range.begin, grid = tiles_per_image()](
                           const Frame& frame, const View& transforms, const View& image) {
      return WinogradTiles{grid,
                           first,
                           frame[transforms],
                           transforms.shape[1],
                           frame[image],
                           sides_of(image.shape),
                           image.shape[1]};
    };
    const int64_t each = items_per_task(std::max(depth, columns), 512);
    program_.add({"winograd: tiles in", divided_up(count, each),
                  [=, before = conv_.before, zeros = with_slack({}, depth, 0)](const Frame& frame,
                                                                               int64_t task) {
                    kernels->winograd_in(tiles(frame, spread, in), part_of(count, each, task),
                                         before, zeros.data<float>());
                  }},
                 {in, spread});
    const Tiling tiling(count, columns, depth, depth);
    program_.add({label("winograd"), 36,
                  [=](const Frame& frame, int64_t plane) {
                    const Product product{
                        .a = frame[spread] + plane * spread.shape[1],
                        .a_stride = depth,
                        .taps = kOneTap,
                        .depth = depth,
                        .b = filters->weights.data<float>() + plane * filters->weights.strides()[0],
                        .columns = columns,
                        .out = frame[products] + plane * products.shape[1],
                        .out_stride = columns};
                    for (int64_t task = 0; task < tiling.tasks(); ++task) tiling.run(product, task);
                  }},
                 {spread, products});
    program_.add({"winograd: tiles out" + label_of(tail_), divided_up(count, each),
                  [=, tail = tail_](const Frame& frame, int64_t task) {
                    kernels->winograd_out(tiles(frame, products, out), part_of(count, each, task),
                                          epilogue_in(frame, *filters, tail));
                  }},
                 {products, out, tail_.residual});
  }

  Program& program_;
  View in_;
  const op::Conv& conv_;
  View out_;
  Tail tail_;
  Size kernel_;
};

}  // namespace

bool is_depthwise(const op::Conv& conv) {
  return conv.groups > 1 && conv.weight.shape()[0] == conv.groups && conv.weight.shape()[1] == 1;
}

View add_conv(Program& program, const View& in, const op::Conv& conv, const Dims& shape,
              Tail tail) {
  if (tail.residual) tail.residual = dense_in(program, *tail.residual, kChannelsLast);
  const View out = program.allocate(shape, kChannelsLast);
  program.flops += 2 * shape.product() * conv.weight.shape().slice(1, 4).product();
  Convolution(program, in, conv, out, tail).add();
  return out;
}

}  // namespace pyflame_vision::nn
