# This folder is also a project of its own: copy it anywhere, and build it against an installed
# PyFlameVision.
cmake_minimum_required(VERSION 3.22)
project(PyFlameVisionExamples LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(PyFlameVision 0.2 REQUIRED)
endif()

foreach(example load_batches classify)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE PyFlameVision::pyflame_vision)
  target_compile_options(${example} PRIVATE ${PYFLAME_VISION_WARNINGS})
endforeach()
