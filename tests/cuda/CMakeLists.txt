find_package(GTest REQUIRED)

# With floats that overflow an integer counted as faults too.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
list(JOIN sanitizers " " sanitizer_flags)

# Python loads the plain one. The other compiles the kernels with the sanitizers.
function(add_stand_in name flags)
  add_library(${name} MODULE stand_in/compiler.cpp stand_in/driver.cpp stand_in/threads.cpp)
  target_compile_options(${name} PRIVATE ${PYFLAME_VISION_WARNINGS} -O1)
  target_compile_definitions(${name} PRIVATE STAND_IN_COMPILER="${CMAKE_CXX_COMPILER}" STAND_IN_FLAGS="${flags}"
                             STAND_IN_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/kernels"
                             STAND_IN_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/stand_in")
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endfunction()
add_stand_in(stand_in_cuda "-O1")
add_stand_in(stand_in_cuda_sanitized "-O1 -g1 ${sanitizer_flags}")

# A real driver does not start under AddressSanitizer, so there are two programs.
add_library(cuda_conformance_objects OBJECT conformance_test.cpp)
target_link_libraries(cuda_conformance_objects PUBLIC conformance_cases GTest::gtest_main)
target_compile_options(cuda_conformance_objects PRIVATE ${PYFLAME_VISION_WARNINGS} -O1)
foreach(program cuda_conformance cuda_conformance_sanitized)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE cuda_conformance_objects)
endforeach()
target_link_options(cuda_conformance_sanitized PRIVATE ${sanitizers})
