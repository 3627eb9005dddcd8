# podprof_embed_yaml(TARGET HEADER FUNCTION FILE...): defines `std::string_view FUNCTION()`, which HEADER
# declares, to return the files as one stream of YAML documents.
function(podprof_embed_yaml target header function)
  set(text "")
  foreach(file ${ARGN})
    file(READ ${file} content)
    string(APPEND text "---\n${content}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  string(MAKE_C_IDENTIFIER ${function} name)
  set(source ${PROJECT_BINARY_DIR}/generated/embedded/${name}.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT
       "#include \"@header@\"\nstd::string_view @function@() { return R\"embedded(@text@)embedded\"; }\n")
  target_sources(${target} PRIVATE ${source})
endfunction()
