#pragma once

#include <ostream>

namespace pyflame_vision {

/// {height, width}, or {side} for a square.
struct Size {
  int height = 0;
  int width = height;

  bool operator==(const Size&) const = default;
};

/// The pixels [left, left + width) x [top, top + height). It may reach outside an image.
struct Rect {
  int top = 0;
  int left = 0;
  int height = 0;
  int width = 0;

  static Rect covering(Size size) { return {0, 0, size.height, size.width}; }
  int bottom() const { return top + height; }
  int right() const { return left + width; }
  Size size() const { return {height, width}; }
  bool operator==(const Rect&) const = default;
};

inline std::ostream& operator<<(std::ostream& out, Size size) {
  return out << size.height << 'x' << size.width;
}

inline std::ostream& operator<<(std::ostream& out, Rect rect) {
  return out << "rows " << rect.top << ':' << rect.bottom() << ", columns " << rect.left << ':'
             << rect.right();
}

}  // namespace pyflame_vision
