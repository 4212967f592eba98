# What only our own build needs: a compiler with enough of C++20, and two sets of headers.
set(oldest_GNU 12)
set(oldest_Clang 14)
set(oldest_AppleClang 16)
set(oldest "${oldest_${CMAKE_CXX_COMPILER_ID}}")
if(oldest AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS oldest)
  list(APPEND PYFLAME_VISION_MISSING
       "the ${CMAKE_CXX_COMPILER_ID} compiler ${oldest} (${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION})")
endif()

find_package(nlohmann_json 3.9 CONFIG QUIET)
pyflame_vision_require("nlohmann-json 3.9" nlohmann_json::nlohmann_json)
# The decoded cache stores XXH3 hashes, whose values are fixed since 0.8.
pyflame_vision_find_plain_library(xxhash xxhash.h)
pyflame_vision_require("xxHash 0.8" xxhash::xxhash xxhash.h "XXH_VERSION_NUMBER >= 800")
