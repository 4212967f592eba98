// What the shared arithmetic needs of Real, which the generated text has just defined.

using Number = Real;

inline Real fused(Real a, Real b, Real c) {
  return sizeof(Real) == 4 ? std::fma(a, b, c) : a * b + c;
}
inline Real floor_of(Real x) { return std::floor(x); }
inline Real round_even(Real x) { return std::rint(x); }
inline Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }
