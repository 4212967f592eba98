// NVRTC has no headers, so this has the little that the kernels and the shared arithmetic need.
// All of it is plain C++ too, which is how it is tested without a GPU.

enum class DType : uint8_t {
  boolean,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64
};

struct Size {
  int height;
  int width;
};

namespace std {

template <class T, int N>
struct array {
  T& operator[](int i) { return items[i]; }
  const T& operator[](int i) const { return items[i]; }
  T* begin() { return items; }
  T* end() { return items + N; }
  void fill(T value) {
    for (T& item : items) item = value;
  }

  T items[N];
};

template <class T, class... Rest>
array(T, Rest...) -> array<T, 1 + sizeof...(Rest)>;

inline float fma(float a, float b, float c) { return ::fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return ::fma(a, b, c); }
inline float floor(float x) { return ::floorf(x); }
inline double floor(double x) { return ::floor(x); }
inline float rint(float x) { return ::rintf(x); }
inline double rint(double x) { return ::rint(x); }
inline float abs(float x) { return ::fabsf(x); }
inline double abs(double x) { return ::fabs(x); }

}  // namespace std

// The graph's types, as far as the shared arithmetic reads them.
namespace graph {

enum class Rule : uint8_t { v1, v2, pillow };

struct ColorFormula {
  enum class Function : uint8_t { gray, saturation, hue, rgb_to_hsv, hsv_to_rgb };
  Function function;
  Rule rule;
  double amount;
  bool integral;
};

struct Combine {
  enum class Function : uint8_t { add, multiply, blend, sharpen, stretch, divide };
  Function function;
  Rule rule;
  double amount;
  bool integral;
};

struct Warp {
  enum class Sampling : uint8_t { nearest, bilinear, bicubic };

  struct Displacement {
    explicit operator bool() const { return offsets != nullptr; }
    const Displacement* operator->() const { return this; }
    template <class T>
    const T* data() const {
      return offsets;
    }
    const float* offsets;
  };

  struct Fill {
    bool empty() const { return count == 0; }
    const double* values;
    int count;
  };

  double fill_of(int channel) const { return channel < fill.count ? fill.values[channel] : 0; }

  Size input;
  Size canvas;
  struct {
    int top, left, width;
  } window;
  std::array<double, 8> to_source;
  bool projective;
  Displacement displacement;
  Sampling sampling;
  Rule rule;
  Fill fill;
};

struct GridRule {
  enum class Padding : uint8_t { zeros, border, reflection };
  Padding padding;
  bool align_corners;
};

}  // namespace graph
