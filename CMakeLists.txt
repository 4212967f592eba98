cmake_minimum_required(VERSION 3.22)
file(STRINGS python/pyflame_vision/_support/version.py version REGEX "^__version__")
string(REGEX MATCH "[0-9][0-9.]*[0-9]" version "${version}")
project(PyFlameVision VERSION ${version} LANGUAGES CXX)

option(PYFLAME_VISION_PYTHON "Build the Python extension" OFF)
option(PYFLAME_VISION_TESTS "Build the C++ tests and examples; treat warnings as errors" OFF)
option(PYFLAME_VISION_FUZZ "Link the fuzzers with libFuzzer; needs Clang" OFF)
set(PYFLAME_VISION_SANITIZE "" CACHE STRING "address (with undefined behaviour) or thread")
set(PYFLAME_VISION_ARCHIVE "" CACHE FILEPATH "The library, already built: only the extension is compiled")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/BuildDependencies.cmake)
pyflame_vision_explain_missing(advice)
if(advice)
  message(FATAL_ERROR "${advice}")
endif()

# Every multiply-add that fuses is written as one, so that all machines give the same bits.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-trapping-math)
# GCC 12 drops the rounding from a pair of double -> float -> double casts when it vectorises them.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
if(SKBUILD)
  # So that a wheel's error messages do not name the folder that it was built in.
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endif()
set(PYFLAME_VISION_WARNINGS -Wall -Wextra $<$<BOOL:${PYFLAME_VISION_TESTS}>:-Werror>)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # It takes joined source files for headers.
  list(APPEND PYFLAME_VISION_WARNINGS -Wno-subobject-linkage)
endif()

if(PYFLAME_VISION_ARCHIVE)
  add_library(pyflame_vision STATIC IMPORTED)
  set_target_properties(pyflame_vision PROPERTIES IMPORTED_LOCATION ${PYFLAME_VISION_ARCHIVE})
  target_include_directories(pyflame_vision INTERFACE include)
  target_link_libraries(pyflame_vision INTERFACE ${PYFLAME_VISION_LIBRARIES} ${CMAKE_DL_LIBS})
  add_subdirectory(python/bindings)
  return()
endif()

# The kernels need a vector length that is known when they are compiled, and SSSE3 is long gone.
set(disabled_targets HWY_SSSE3 HWY_AVX3_DL HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_RVV)
if(hwy_VERSION VERSION_GREATER 1.0.3)
  # Later releases add targets that the kernels are not written for. A better target has a lower bit,
  # so these are all that are above AVX3, and all from SSE2 up to but not including NEON.
  list(APPEND disabled_targets "(HWY_AVX3-1)" "(HWY_NEON-HWY_SSE2)")
  # Without vectors, run the plain loops that the tests cover, and not emulated vectors.
  add_compile_definitions(HWY_BROKEN_EMU128=1)
endif()
if(PYFLAME_VISION_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()
list(JOIN disabled_targets | disabled_targets)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
include(cmake/EmbeddedSources.cmake)
add_library(pyflame_vision STATIC ${sources} ${embedded_sources})
add_library(PyFlameVision::pyflame_vision ALIAS pyflame_vision)
target_include_directories(pyflame_vision PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_include_directories(pyflame_vision SYSTEM PRIVATE ${xxhash_INCLUDE_DIR})
target_compile_features(pyflame_vision PUBLIC cxx_std_20)
target_compile_options(pyflame_vision PRIVATE ${PYFLAME_VISION_WARNINGS})
target_link_libraries(pyflame_vision PRIVATE ${PYFLAME_VISION_LIBRARIES} ${CMAKE_DL_LIBS}
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_precompile_headers(pyflame_vision PRIVATE <algorithm> <cmath> <functional> <map> <memory>
                          <mutex> <optional> <span> <sstream> <variant> <vector>)
target_compile_definitions(pyflame_vision PRIVATE "HWY_DISABLED_TARGETS=(${disabled_targets})")

# A unity build joins each folder's files, for the large ones with their subfolders'.
# A kernel file includes itself once per target, so it stays alone.
set_target_properties(pyflame_vision PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src OUTPUT_VARIABLE folder)
  cmake_path(GET folder PARENT_PATH folder)
  string(REGEX REPLACE "^(backends/cpu|cerebras|csl|io|transforms)/.*" "\\1" folder "${folder}")
  string(MAKE_C_IDENTIFIER "${folder}" folder)
  if(NOT source MATCHES "_kernels.cpp$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  elseif(kernel_options AND NOT folder STREQUAL io)  # The JPEG decoder's are small, and are fuzzed.
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "${kernel_options}" SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()
if(CMAKE_BUILD_TYPE STREQUAL Release)
  # These are instantiated for every step, and run once per file.
  set_source_files_properties(src/transforms/json/read.cpp src/transforms/json/write.cpp
                              PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
# GCC would otherwise reorder these sums until they no longer fit in registers.
set_property(SOURCE src/backends/cpu/kernels/band_kernels.cpp APPEND PROPERTY COMPILE_OPTIONS
             "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-reassoc;-fno-tree-ter>")
if(PYFLAME_VISION_FUZZ)
  target_compile_options(pyflame_vision PRIVATE -fsanitize=fuzzer-no-link)
endif()

if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(PYFLAME_VISION_PYTHON)
  add_subdirectory(python/bindings)
endif()
if(PYFLAME_VISION_TESTS)
  enable_testing()
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/cuda)
  add_subdirectory(examples)
endif()
