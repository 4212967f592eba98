# The libraries that ours links with. The installed package reads this file too.
include(CheckCXXSourceCompiles)

set(PYFLAME_VISION_LIBRARIES hwy::hwy JPEG::JPEG PNG::PNG TIFF::TIFF deflate::deflate webp::webp Threads::Threads)
set(PYFLAME_VISION_MISSING "")

# Debian ships no CMake package for some.
function(pyflame_vision_find_plain_library name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY AND NOT TARGET ${name}::${name})
    add_library(${name}::${name} UNKNOWN IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  endif()
endfunction()

# pyflame_vision_require(name target [header condition]) notes `name` as missing unless the target
# exists and the condition holds of its header's macros.
function(pyflame_vision_require name target)
  string(MAKE_C_IDENTIFIER "PYFLAME_VISION_HAS_${name}" is_recent)
  if(TARGET ${target} AND ARGN)
    set(CMAKE_REQUIRED_LIBRARIES ${target})
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    check_cxx_source_compiles("#include <stdio.h>\n#include <${ARGV2}>\n#if !(${ARGV3})\n#error\n#endif" ${is_recent})
  endif()
  if(NOT TARGET ${target} OR (ARGN AND NOT ${is_recent}))
    unset(${is_recent} CACHE)  # So that an upgrade is noticed.
    set(PYFLAME_VISION_MISSING ${PYFLAME_VISION_MISSING} "${name}" PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to what is missing and how to get it on this system, or to nothing.
function(pyflame_vision_explain_missing result)
  set(${result} "" PARENT_SCOPE)
  if(NOT PYFLAME_VISION_MISSING)
    return()
  endif()
  set(apt-get "g++ libhwy-dev libjpeg-dev libpng-dev libdeflate-dev libwebp-dev libtiff-dev libxxhash-dev nlohmann-json3-dev")
  set(dnf "gcc-c++ highway-devel libjpeg-turbo-devel libpng-devel libdeflate-devel libwebp-devel libtiff-devel xxhash-devel json-devel")
  set(brew "highway jpeg-turbo libpng libdeflate webp libtiff xxhash nlohmann-json")
  set(conda "-c conda-forge cxx-compiler libhwy libjpeg-turbo libpng zlib libdeflate libwebp-base libtiff xxhash nlohmann_json")

  list(JOIN PYFLAME_VISION_MISSING ", " missing)
  set(advice "PyFlameVision needs these, or later versions: ${missing}.\n")
  find_program(pyflame_vision_manager NAMES dnf apt-get brew NAMES_PER_DIR NO_CACHE)
  if(pyflame_vision_manager AND "$ENV{CONDA_PREFIX}" STREQUAL "")
    get_filename_component(manager ${pyflame_vision_manager} NAME)
    string(APPEND advice "  ${manager} install ${${manager}}\nIf this system's are too old, build in a conda environment:\n")
  endif()
  set(${result} "${advice}  conda install ${conda}" PARENT_SCOPE)
endfunction()

find_package(Threads QUIET)
pyflame_vision_require("POSIX threads" Threads::Threads)
find_package(hwy 1.0.3 CONFIG QUIET)
pyflame_vision_require("Highway 1.0.3" hwy::hwy)
# Other libjpegs cannot decode a crop, and give other pixels.
find_package(JPEG QUIET)
pyflame_vision_require("libjpeg-turbo 2.1" JPEG::JPEG jpeglib.h "LIBJPEG_TURBO_VERSION_NUMBER >= 2001000")
find_package(PNG 1.6 QUIET)
pyflame_vision_require("libpng 1.6" PNG::PNG)
# 4.5 is the first with an error handler for each file.
find_package(TIFF 4.5 QUIET)
pyflame_vision_require("libtiff 4.5" TIFF::TIFF)
pyflame_vision_find_plain_library(deflate libdeflate.h)
pyflame_vision_require("libdeflate 1.8" deflate::deflate libdeflate.h
                       "LIBDEFLATE_VERSION_MAJOR * 100 + LIBDEFLATE_VERSION_MINOR >= 108")
pyflame_vision_find_plain_library(webp webp/decode.h)
pyflame_vision_require("libwebp 1.1" webp::webp webp/decode.h "WEBP_DECODER_ABI_VERSION >= 0x0209")
