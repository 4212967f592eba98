#pragma once

// One function for each parser. It may refuse its input with an Error. Any other exception, an
// InternalError or a sanitizer's report is a fault.

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::fuzz {

void cache(std::string input);
void csl(std::string input);
void image(std::string input);
void jpeg(std::string input);
void json(std::string input);
void tar(std::string input);
void weights(std::string input);

/// Runs the target of that name under small limits, and lets only faults escape.
void run(std::string_view target, std::string_view input);

/// Removes the last `count` bytes, and gives them as a little-endian number. Options stand at the
/// end, so that an input starts as the file that it is.
uint32_t take_option(std::string& input, int count = 1);

/// A copy with no spare bytes behind it.
Tensor tensor_of(std::string_view bytes);
std::string bytes_of(const Tensor& tensor);

/// Writes a file in a folder that lasts as long as the process.
std::filesystem::path scratch_file(const std::string& name, std::string_view content);

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it is not true that ") + property);
}

}  // namespace pyflame_vision::fuzz
