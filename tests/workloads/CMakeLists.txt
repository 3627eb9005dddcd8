# Programs whose profiles are known in advance. They are built the same way under every preset.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Werror;-O2;-fomit-frame-pointer;-falign-loops=32" LINK_OPTIONS "")
add_custom_target(workloads)

foreach(name split many_stacks)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/workloads)
  add_dependencies(workloads ${name})
endforeach()
