add_executable(load_batches load_batches.cpp)
target_link_libraries(load_batches PRIVATE PyFlameVision::pyflame_vision)
target_compile_options(load_batches PRIVATE ${PYFLAME_VISION_WARNINGS})
