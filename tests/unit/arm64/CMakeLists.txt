set(library ${CMAKE_CURRENT_BINARY_DIR}/frames.so)
add_custom_command(
  OUTPUT ${library}
  COMMAND ${BPF_CLANG} --target=aarch64-linux-gnu -march=armv8.3-a -fuse-ld=mold -nostdlib -shared -Wl,-Bsymbolic
          -o ${library} ${CMAKE_CURRENT_SOURCE_DIR}/frames.s
  DEPENDS frames.s)

podprof_unit_test(arm64 podprof_go)
target_sources(arm64_test PRIVATE ${library})
target_compile_definitions(arm64_test PRIVATE FRAMES_LIBRARY="${library}")
