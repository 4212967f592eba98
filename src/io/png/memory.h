#pragma once

#include <png.h>

#include <cstdlib>

namespace pyflame_vision::io {

/// An allocator for libpng and its zlib. Their errors tell a lack of memory only in words.
struct PngMemory {
  static png_voidp take(png_structp png, png_alloc_size_t size) {
    void* memory = std::malloc(size);
    if (memory == nullptr) static_cast<PngMemory*>(png_get_mem_ptr(png))->ran_out = true;
    return memory;
  }
  static void release(png_structp /*png*/, png_voidp memory) { std::free(memory); }

  bool ran_out = false;
};

}  // namespace pyflame_vision::io
