# The GPU's kernels and the wafer's programs are put together at run time, so their text goes into
# the library.

# Defines `function(name)`, declared in `header`, which gives the text of the file whose `part`
# (NAME or NAME_WE) is that.
function(embed header namespace function part)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})

  set(text "#include \"${header}\"\n\nnamespace pyflame_vision::${namespace} {\n")
  string(APPEND text "std::string_view ${function}(std::string_view name) {\n")
  foreach(path ${paths})
    get_filename_component(name ${path} ${part})
    file(READ ${path} content)
    string(APPEND text "  if (name == \"${name}\") return R\"file(${content})file\";\n")
  endforeach()
  string(APPEND text "  return {};\n}\n}\n")

  set(source ${PROJECT_BINARY_DIR}/${function}s.cpp)
  file(WRITE ${source}.new "${text}")
  file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)
  set(embedded_sources ${embedded_sources} ${source} PARENT_SCOPE)
endfunction()

embed(backends/cuda/device_files.h backends::cuda device_file NAME_WE
      src/backends/cuda/device/*.inc src/backends/shared/*.inc)
embed(cerebras/templates.h cerebras template_file NAME
      src/cerebras/templates/*.csl src/cerebras/templates/*.py src/cerebras/templates/*.sh)
