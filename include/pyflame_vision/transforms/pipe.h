#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/pad.h"

namespace pyflame_vision::transforms {

/// A fluent chain over one image or a batch, which runs as one pass:
///
///     Tensor input = Pipe(frames).resize({224, 224}).normalize(mean, std).to_planar().run();
///
/// Each method checks its step against the images and returns a longer pipe. Results are
/// [H, W, C] until `to_planar`. A pipe shares its sources' memory and reads it at each run.
class Pipe {
 public:
  /// One image, or a batch if it has a batch axis.
  explicit Pipe(const Image& image);
  /// A batch. The images may differ in size until the pipe runs.
  explicit Pipe(std::vector<Image> images);

  /// What lies outside the image is zero, unless `border` says otherwise.
  [[nodiscard]] Pipe crop(Rect rect) const;
  /// Turns one image into a batch of its regions.
  [[nodiscard]] Pipe crop(const std::vector<Rect>& rects) const;
  /// `size` is {height, width}, or the shorter edge.
  [[nodiscard]] Pipe resize(Lengths size, InterpolationMode mode = InterpolationMode::bilinear,
                            bool antialias = true) const;
  /// Pads the images.
  [[nodiscard]] Pipe border(Padding padding, PaddingMode mode = PaddingMode::constant,
                            Fill fill = {}) const;
  /// Says what later crops find outside the image.
  [[nodiscard]] Pipe border(PaddingMode mode, Fill fill = {}) const;
  /// `code` is as OpenCV's: "BGR2RGB". Either side is RGB, BGR, RGBA, BGRA, GRAY or HSV.
  [[nodiscard]] Pipe cvt_color(std::string_view code) const;

  /// These make integer images float32 first, and do not rescale them.
  [[nodiscard]] Pipe normalize(std::vector<double> mean, std::vector<double> stddev) const;
  [[nodiscard]] Pipe add(std::vector<double> values) const;
  [[nodiscard]] Pipe sub(std::vector<double> values) const;
  [[nodiscard]] Pipe mul(std::vector<double> values) const;
  [[nodiscard]] Pipe div(std::vector<double> values) const;

  [[nodiscard]] Pipe cast(DType dtype) const;
  [[nodiscard]] Pipe saturate_cast(DType dtype) const;
  [[nodiscard]] Pipe to_planar() const;
  /// Any step. A random one draws now, once for each image.
  [[nodiscard]] Pipe apply(const Transform& step, Random& random = default_generator()) const;

  /// The result's shape. Throws if the images of a batch end up unlike.
  Dims shape() const;
  DType dtype() const { return images_.front().dtype(); }
  const std::vector<Image>& images() const { return images_; }

  Tensor run() const;
  /// `out` may have any strides. A wrong one is refused before it changes.
  void run(const Tensor& out) const;
  /// The plan that `run` follows.
  std::string source() const;

 private:
  void adopt_sources();
  Image cropped(const Image& image, Rect rect) const;

  std::vector<Image> images_;
  bool is_batch_;
  /// Its mode and fill are for crops.
  Pad outside_;
};

}  // namespace pyflame_vision::transforms
