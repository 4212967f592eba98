find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOSTRIP NOMINSIZE ${bindings})
target_include_directories(_core PRIVATE .)
target_link_libraries(_core PRIVATE pyflame_vision)
target_compile_options(_core PRIVATE ${PYFLAME_VISION_WARNINGS})
# GCC reports this of nanobind's casters for an empty std::optional, wherever it inlines them.
target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_precompile_headers(_core PRIVATE bindings.h)

# A wheel's build stays in the build folder. A developer's goes beside the Python sources.
if(SKBUILD)
  set(package ${CMAKE_CURRENT_BINARY_DIR})
  install(TARGETS _core LIBRARY DESTINATION pyflame_vision)
  install(FILES ${package}/_core.pyi DESTINATION pyflame_vision)
else()
  set(package ${PROJECT_SOURCE_DIR}/python/pyflame_vision)
endif()
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS _core stub_patterns.txt)
