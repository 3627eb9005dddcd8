cmake_minimum_required(VERSION 3.25)
project(podprof VERSION 0.3.0 LANGUAGES C CXX)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
enable_testing()

add_subdirectory(common)
add_subdirectory(explorer)
add_subdirectory(cli)
add_subdirectory(operator)
add_subdirectory(bpf)
add_subdirectory(node-agent)

add_subdirectory(tests)
