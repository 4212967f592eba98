// A rotated box is cut at one edge of the canvas at a time, by sliding its sides inwards. The
// canvas turns between the cuts, so that the edge is always x = 0.

#include <limits>

#include "transforms/annotations/coordinate_rows.h"

namespace pyflame_vision::transforms {
namespace {

// A vertical side has no intercept. Its NaN must reach the corners, to show that.
template <class Real>
Real greatest(std::initializer_list<Real> values) {
  const bool undefined =
      std::any_of(values.begin(), values.end(), [](Real v) { return std::isnan(v); });
  return undefined ? std::numeric_limits<Real>::quiet_NaN() : std::max(values);
}

template <class Real>
Real least(std::initializer_list<Real> values) {
  const Real top = greatest(values);
  return std::isnan(top) ? top : std::min(values);
}

template <class Real>
Real bounded(Real value, Real low, Real high) {
  return least({greatest({value, low}), high});
}

template <class Real>
bool nearly_equal(Real value, Real reference) {
  return std::abs(value - reference) <= Real(1e-8) + Real(1e-5) * std::abs(reference);
}

// Side i runs from corner i to the next, on the line y = slope[i] x + intercept[i].
template <class Real>
struct BoxSides {
  explicit BoxSides(const Numbers<Real>& corners) {
    for (int i = 0; i < 4; ++i) {
      const int next = (i + 1) % 4;
      slope[i] =
          (corners[2 * next + 1] - corners[2 * i + 1]) / (corners[2 * next] - corners[2 * i]);
      intercept[i] = corners[2 * i + 1] - slope[i] * corners[2 * i];
    }
  }

  Numbers<Real> corners() const {
    Numbers<Real> result;
    for (int i = 0; i < 4; ++i) {
      const int previous = (i + 3) % 4;
      result[2 * i] = (intercept[previous] - intercept[i]) / (slope[i] - slope[previous]);
      result[2 * i + 1] = slope[i] * result[2 * i] + intercept[i];
    }
    return result;
  }

  // The intercepts that take side `moved` through the point where side `fixed` meets an edge.
  Real meeting_at_x(int moved, int fixed, Real x) const {
    return (slope[fixed] - slope[moved]) * x + intercept[fixed];
  }
  Real meeting_at_y(int moved, int fixed, Real y) const {
    return y * (1 - slope[moved] / slope[fixed]) + intercept[fixed] * slope[moved] / slope[fixed];
  }

  std::array<Real, 4> slope;
  std::array<Real, 4> intercept;
};

// Sides 0 and 3 meet at the corner that sticks out. No side leaves the box as it first was.
template <class Real>
Numbers<Real> slide_sides(const Numbers<Real>& box, const Numbers<Real>& first, Size canvas,
                          Clamping mode) {
  const auto height = static_cast<Real>(canvas.height);
  const auto width = static_cast<Real>(canvas.width);
  const std::array<Real, 4> outer = BoxSides(first).intercept;
  BoxSides sides(box);
  std::array<Real, 4>& at = sides.intercept;
  at[0] = bounded<Real>(bounded(at[1], at[0], at[2]), 0, height);
  at[3] = bounded<Real>(bounded(at[2], at[1], at[3]), 0, height);
  if (mode == Clamping::hard) {
    at[0] = at[3] = (at[0] + at[3]) / 2;
    at[1] = least(
        {at[1], greatest({sides.meeting_at_y(1, 0, 0), sides.meeting_at_y(1, 2, 0),
                          sides.meeting_at_x(1, 0, width), sides.meeting_at_x(1, 2, width)})});
    at[2] = greatest(
        {at[2], least({sides.meeting_at_y(2, 3, height), sides.meeting_at_y(2, 1, height),
                       sides.meeting_at_x(2, 1, width), sides.meeting_at_x(2, 3, width)})});
  }
  for (int i = 0; i < 4; ++i) {
    at[i] = bounded(at[i], outer[i % 2], outer[i % 2 + 2]);
    if (mode == Clamping::hard && (i == 0 || i == 3)) at[3 - i] = at[i];
  }
  return sides.corners();
}

// Corner 0 is the leftmost.
template <class Real>
Numbers<Real> cut_at_left(Numbers<Real> box, const Numbers<Real>& first, Size canvas,
                          Clamping mode) {
  const auto level = [&](int a, int b) { return nearly_equal(box[2 * a + 1], box[2 * b + 1]); };
  const bool upright = level(0, 1) || level(2, 3);
  const bool outside = box[0] <= 0 && box[2] <= 0 && box[4] <= 0 && box[6] <= 0;
  const bool flat = level(0, 3) || level(1, 2) || (upright && nearly_equal(box[0], box[2]));
  if (outside || flat) return {};
  if (upright) {
    box[0] = std::max<Real>(box[0], 0);
    box[6] = std::max<Real>(box[6], 0);
    return box;
  }
  if (!(box[0] < 0)) return box;
  const Numbers<Real> cut = slide_sides(box, first, canvas, mode);
  return std::any_of(cut.begin(), cut.end(), [](Real v) { return std::isnan(v); }) ? box : cut;
}

// Of two corners that are about as far left, the upper.
template <class Real>
int leftmost_corner(const Numbers<Real>& box) {
  const auto reach = [&](int axis) {
    return std::max({std::abs(box[axis]), std::abs(box[2 + axis]), std::abs(box[4 + axis]),
                     std::abs(box[6 + axis])});
  };
  const auto rank = [&](int i) { return box[2 * i + 1] / reach(1) + box[2 * i] / reach(0) * 100; };
  int best = 0;
  for (int i = 1; i < 4; ++i)
    if (rank(i) < rank(best)) best = i;
  return best;
}

}  // namespace

template <class Real>
Numbers<Real> clamped_rectangle(Numbers<Real> corners, Size canvas, Clamping mode) {
  Numbers<Real> first = corners;
  for (int edge = 0; edge < 4; ++edge) {
    const int start = 2 * leftmost_corner(corners);
    const auto renumber = [&] {
      for (auto* box : {&corners, &first})
        std::rotate(box->begin(), box->begin() + start, box->end());
    };
    renumber();
    corners = cut_at_left(corners, first, canvas, mode);
    renumber();  // Onwards, not back: that decides which corner torchvision lists first.
    for (auto* box : {&corners, &first}) {
      for (int i = 0; i < 8; i += 2) {
        const Real x = (*box)[i];
        (*box)[i] = (*box)[i + 1];
        (*box)[i + 1] = static_cast<Real>(canvas.width) - x;
      }
    }
    canvas = {canvas.width, canvas.height};
  }
  return corners;
}

template Numbers<float> clamped_rectangle(Numbers<float>, Size, Clamping);
template Numbers<double> clamped_rectangle(Numbers<double>, Size, Clamping);

}  // namespace pyflame_vision::transforms
