# The libraries that ours links with. The installed package reads this file too.
find_package(Threads QUIET)
find_package(hwy CONFIG QUIET)
find_package(JPEG QUIET)
find_package(PNG QUIET)
# 4.5 is the first with an error handler for each file.
find_package(TIFF 4.5 QUIET)

# Debian ships no CMake package for these.
function(pyflame_vision_find_plain_library name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY AND NOT TARGET ${name}::${name})
    add_library(${name}::${name} UNKNOWN IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
  endif()
endfunction()
pyflame_vision_find_plain_library(deflate libdeflate.h)
pyflame_vision_find_plain_library(webp webp/decode.h)

set(PYFLAME_VISION_LIBRARIES hwy::hwy JPEG::JPEG PNG::PNG TIFF::TIFF deflate::deflate webp::webp Threads::Threads)

# Sets `result` to advice for the first of the targets that is missing, or to nothing.
function(pyflame_vision_explain_missing result)
  set(${result} "" PARENT_SCOPE)
  foreach(target ${ARGN})
    if(NOT TARGET ${target})
      string(REGEX REPLACE "::.*" "" name ${target})
      set(${result} "${name} was not found. On Debian, install the native libraries with:
  apt-get install g++ libhwy-dev libjpeg62-turbo-dev libpng-dev libdeflate-dev libwebp-dev libtiff-dev libxxhash-dev nlohmann-json3-dev" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
