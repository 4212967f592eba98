find_package(Threads REQUIRED)
find_package(hwy CONFIG QUIET)
find_package(JPEG QUIET)
find_package(PNG QUIET)

foreach(library hwy JPEG PNG)
  if(NOT ${library}_FOUND)
    message(FATAL_ERROR "${library} was not found. On Debian, install the native libraries with:\n"
                        "  apt-get install g++ libhwy-dev libjpeg62-turbo-dev libpng-dev")
  endif()
endforeach()
