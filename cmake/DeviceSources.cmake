# NVRTC compiles the GPU's kernels at run time, so their text goes into the library.
file(GLOB device_files CONFIGURE_DEPENDS src/backends/cuda/device/*.inc src/backends/shared/*.inc)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_files})

set(text "#include \"backends/cuda/device_files.h\"\n\nnamespace pyflame_vision::backends::cuda {\n")
string(APPEND text "std::string_view device_file(std::string_view name) {\n")
foreach(path ${device_files})
  get_filename_component(name ${path} NAME_WE)
  file(READ ${path} content)
  string(APPEND text "  if (name == \"${name}\") return R\"file(${content})file\";\n")
endforeach()
string(APPEND text "  return {};\n}\n}\n")

set(device_sources ${PROJECT_BINARY_DIR}/device_files.cpp)
file(WRITE ${device_sources}.new "${text}")
file(COPY_FILE ${device_sources}.new ${device_sources} ONLY_IF_DIFFERENT)
