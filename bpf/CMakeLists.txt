find_program(BPF_CLANG NAMES clang REQUIRED)
find_program(BPFTOOL NAMES bpftool PATHS /usr/sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(architecture -D__TARGET_ARCH_arm64)
endif()

set(skeleton ${PROJECT_BINARY_DIR}/generated/bpf/capture.skel.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/bpf)
file(GLOB headers CONFIGURE_DEPENDS *.h)
# `gen object` drops the DWARF, and the relative paths keep the skeleton the same in every checkout.
add_custom_command(
  OUTPUT ${skeleton}
  COMMAND ${BPF_CLANG} -target bpf -mcpu=v2 -O2 -g -Wall -Werror -fdebug-compilation-dir=. ${architecture}
          -c capture.bpf.c -o ${CMAKE_CURRENT_BINARY_DIR}/unlinked.o
  COMMAND ${BPFTOOL} gen object ${CMAKE_CURRENT_BINARY_DIR}/capture.o ${CMAKE_CURRENT_BINARY_DIR}/unlinked.o
  COMMAND ${BPFTOOL} gen skeleton ${CMAKE_CURRENT_BINARY_DIR}/capture.o name capture_bpf > ${skeleton}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS capture.bpf.c ${headers})

add_library(podprof_bpf INTERFACE ${skeleton})
target_include_directories(podprof_bpf SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(podprof_bpf INTERFACE PkgConfig::libbpf)
