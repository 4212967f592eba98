#pragma once

// What a set of kernels adds to pe.csl, and how much room the whole is likely to take.

#include <string>

#include "cerebras/kernels.h"

namespace pyflame_vision::cerebras {

/// The kernels, and those parts of the templates that they use.
std::string definitions_of(const KernelSet& kernels);
/// The statements that call the kernel that a step names.
std::string dispatch_of(const KernelSet& kernels);

/// An estimate, from the sources, of a PE's code with its stack. Only `cslc` knows the real size.
int64_t code_bytes(const KernelSet& kernels);

}  // namespace pyflame_vision::cerebras
