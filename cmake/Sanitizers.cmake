# PYFLAME_VISION_SANITIZE instruments everything that is built.
if(PYFLAME_VISION_SANITIZE STREQUAL address)
  # With floats that overflow an integer counted as faults too.
  set(instrumentation -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # An index past a vector's size, but within its capacity, is invisible to the sanitizer.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  # Clang takes minutes to optimise one instrumented kernel file.
  set(kernel_options -O0)
  if(PYFLAME_VISION_FUZZ)
    # The kernels take the same paths whatever the pixels are, so tracing them would only be slow.
    list(APPEND kernel_options -fno-sanitize=fuzzer-no-link)
  endif()
elseif(PYFLAME_VISION_SANITIZE STREQUAL thread)
  set(instrumentation -fsanitize=thread)
  # The targets share their threading, so one is enough.
  list(APPEND disabled_targets HWY_AVX3 HWY_SSE4)
else()
  message(FATAL_ERROR "PYFLAME_VISION_SANITIZE is address or thread, got ${PYFLAME_VISION_SANITIZE}")
endif()
# Highway's emulated vectors would take most of the run. GCC 12 builds none either.
add_compile_definitions(HWY_BROKEN_EMU128=1)
add_compile_options(${instrumentation} -O1 -g1 -fno-omit-frame-pointer)
add_link_options(${instrumentation})
