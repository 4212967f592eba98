find_package(Threads REQUIRED)
find_package(hwy CONFIG QUIET)
find_package(JPEG QUIET)
find_package(PNG QUIET)
find_package(nlohmann_json 3.9 CONFIG QUIET)
find_path(xxhash_FOUND xxhash.h)

# Debian ships no CMake package for these.
function(find_plain_library name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(${name}::${name} UNKNOWN IMPORTED)
    set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
    set(${name}_FOUND TRUE PARENT_SCOPE)
  endif()
endfunction()
find_plain_library(deflate libdeflate.h)
find_plain_library(webp webp/decode.h)

foreach(library hwy JPEG PNG deflate webp xxhash nlohmann_json)
  if(NOT ${library}_FOUND)
    message(FATAL_ERROR "${library} was not found. On Debian, install the native libraries with:\n"
                        "  apt-get install g++ libhwy-dev libjpeg62-turbo-dev libpng-dev libdeflate-dev libwebp-dev libxxhash-dev nlohmann-json3-dev")
  endif()
endforeach()
