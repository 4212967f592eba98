// Prints a digest of the pixels of each conformance case, for comparing one machine with another.

#include <cmath>
#include <iostream>

#include "conformance_cases.h"
#include "data/cache_files.h"
#include "pyflame_vision/runtime/evaluate.h"

int main() {  // NOLINT(bugprone-exception-escape)
  using namespace pyflame_vision;
  namespace cases = pyflame_vision::testing;
  for (int number = 0; number < cases::kConformanceCases; ++number) {
    const Tensor pixels = evaluate(cases::conformance_case(number));
    std::vector<double> values(pixels.numel());
    for (size_t i = 0; i < values.size(); ++i) {
      const double value = load_value(pixels.bytes() + i * size_of(pixels.dtype()), pixels.dtype());
      values[i] = std::isnan(value) ? NAN : value;  // A NaN's sign is the processor's choice.
    }
    std::cout << number << ' ' << pixels.shape() << ' ' << pixels.dtype() << ' '
              << data::checksum_of(std::as_bytes(std::span(values))) << '\n';
  }
}
