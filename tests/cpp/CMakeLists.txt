find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
add_executable(cpp_tests ${tests})
target_include_directories(cpp_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cpp_tests PRIVATE pyflame_vision GTest::gtest_main)
target_compile_options(cpp_tests PRIVATE ${PYFLAME_VISION_WARNINGS} -O1)
target_precompile_headers(cpp_tests PRIVATE <gtest/gtest.h>)
add_test(NAME cpp_tests COMMAND cpp_tests)
