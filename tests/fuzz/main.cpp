// libFuzzer's entry points. The program's name, fuzz_TARGET, picks the target.

#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <vector>

#include "targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view program = program_invocation_short_name;
  pyflame_vision::fuzz::run(program.substr(program.find('_') + 1),
                            {reinterpret_cast<const char*>(data), size});
  return 0;
}

// Changed bytes seldom leave a text well-formed. So in a text, half of the mutations swap one of
// its numbers for an awkward one.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          unsigned seed) {
  static constexpr std::array kAwkward{"0",          "1",           "-1",
                                       "2",          "255",         "65536",
                                       "0.5",        "1e-30",       "1e-320",
                                       "1e9",        "-1e9",        "1e30",
                                       "1e308",      "-1e308",      "1000",
                                       "\"nan\"",    "\"inf\"",     "\"-inf\"",
                                       "2147483647", "-2147483648", "9223372036854775807"};
  std::string text(reinterpret_cast<const char*>(data), size);
  std::vector<size_t> numbers;
  if (seed % 2 == 0 && text.find('\0') >= size - 1)
    for (size_t at = 1; at < size; ++at)
      if (std::strchr(" [(", text[at - 1]) != nullptr && std::isdigit(data[at]) != 0)
        numbers.push_back(at);
  if (numbers.empty()) return LLVMFuzzerMutate(data, size, capacity);
  const size_t start = numbers[seed / 2 / kAwkward.size() % numbers.size()];
  text.replace(start, text.find_first_not_of("0123456789.", start) - start,
               kAwkward[seed / 2 % kAwkward.size()]);
  return text.copy(reinterpret_cast<char*>(data), capacity);
}
