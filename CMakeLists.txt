cmake_minimum_required(VERSION 3.22)
project(PyFlameVision VERSION 0.1.0 LANGUAGES CXX)

option(PYFLAME_VISION_PYTHON "Build the Python extension" OFF)
option(PYFLAME_VISION_TESTS "Build the C++ tests and examples; treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)

# Every multiply-add that fuses is written as one, so that all machines give the same bits.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
# GCC 12 drops the rounding from a pair of double -> float -> double casts when it vectorises them.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
set(PYFLAME_VISION_WARNINGS -Wall -Wextra $<$<BOOL:${PYFLAME_VISION_TESTS}>:-Werror>)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # It takes joined source files for headers.
  list(APPEND PYFLAME_VISION_WARNINGS -Wno-subobject-linkage)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
include(cmake/EmbeddedSources.cmake)
add_library(pyflame_vision STATIC ${sources} ${embedded_sources})
add_library(PyFlameVision::pyflame_vision ALIAS pyflame_vision)
target_include_directories(pyflame_vision PUBLIC include PRIVATE src)
target_include_directories(pyflame_vision SYSTEM PRIVATE ${xxhash_FOUND})
target_compile_features(pyflame_vision PUBLIC cxx_std_20)
target_compile_options(pyflame_vision PRIVATE ${PYFLAME_VISION_WARNINGS})
target_link_libraries(pyflame_vision PRIVATE hwy::hwy JPEG::JPEG PNG::PNG deflate::deflate
                      webp::webp Threads::Threads ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)
target_precompile_headers(pyflame_vision PRIVATE <algorithm> <cmath> <functional> <map> <memory>
                          <mutex> <optional> <span> <sstream> <variant> <vector>)
# The kernels need a vector length that is known when they are compiled, and SSSE3 is long gone.
target_compile_definitions(pyflame_vision PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# A kernel file includes itself once per target, so it cannot share a unit.
file(GLOB_RECURSE kernels src/*_kernels.cpp)
set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(PYFLAME_VISION_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(PYFLAME_VISION_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/cuda)
  add_subdirectory(examples)
endif()
