find_package(GTest REQUIRED)

add_library(conformance_cases STATIC conformance_cases.cpp)
target_include_directories(conformance_cases PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(conformance_cases PUBLIC pyflame_vision GTest::gtest)
target_compile_options(conformance_cases PRIVATE ${PYFLAME_VISION_WARNINGS} -O1)

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(cpp_tests ${tests})
target_link_libraries(cpp_tests PRIVATE conformance_cases fuzz_targets GTest::gtest_main)
target_compile_definitions(cpp_tests PRIVATE FOUND_INPUTS="${PROJECT_SOURCE_DIR}/tests/fuzz/found")
target_compile_options(cpp_tests PRIVATE ${PYFLAME_VISION_WARNINGS} -O1)
target_precompile_headers(cpp_tests PRIVATE <gtest/gtest.h>)
add_test(NAME cpp_tests COMMAND cpp_tests)

add_executable(conformance_digests EXCLUDE_FROM_ALL conformance_digests.cpp)
target_link_libraries(conformance_digests PRIVATE conformance_cases)
target_compile_options(conformance_digests PRIVATE ${PYFLAME_VISION_WARNINGS} -O1)
