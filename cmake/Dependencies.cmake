find_package(Threads REQUIRED)
find_package(hwy CONFIG QUIET)
find_package(JPEG QUIET)
find_package(PNG QUIET)
find_package(nlohmann_json 3.9 CONFIG QUIET)
find_path(xxhash_FOUND xxhash.h)

foreach(library xxhash hwy JPEG PNG nlohmann_json)
  if(NOT ${library}_FOUND)
    message(FATAL_ERROR "${library} was not found. On Debian, install the native libraries with:\n"
                        "  apt-get install g++ libhwy-dev libjpeg62-turbo-dev libpng-dev libxxhash-dev nlohmann-json3-dev")
  endif()
endforeach()
