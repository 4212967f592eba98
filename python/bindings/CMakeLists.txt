find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE bindings CONFIGURE_DEPENDS *.cpp)
# STABLE_ABI takes effect in a wheel for Python 3.12 or later.
nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NOSTRIP NOMINSIZE ${bindings})
target_include_directories(_core PRIVATE .)
target_link_libraries(_core PRIVATE pyflame_vision)
target_compile_options(_core PRIVATE ${PYFLAME_VISION_WARNINGS})
# GCC reports this of nanobind's casters for an empty std::optional, wherever it inlines them.
target_compile_options(_core PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_precompile_headers(_core PRIVATE bindings.h)
if(SKBUILD AND CMAKE_SYSTEM_NAME STREQUAL Linux)
  # A wheel has a C++ runtime of its own, so it shares no symbol and no state with other extensions.
  target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_compile_definitions(_core PRIVATE NB_DOMAIN=pyflame_vision)
endif()

# A wheel's build stays in the build folder. A developer's goes beside the Python sources.
if(SKBUILD)
  set(package ${CMAKE_CURRENT_BINARY_DIR})
  # The libraries of a conda environment are not on the loader's path.
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _core LIBRARY DESTINATION pyflame_vision)
  install(FILES ${package}/_core.pyi DESTINATION pyflame_vision)
else()
  set(package ${PROJECT_SOURCE_DIR}/python/pyflame_vision)
endif()
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(core_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS _core stub_patterns.txt)
