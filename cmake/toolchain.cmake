set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers)
add_compile_options(-fstack-protector-strong)
add_link_options(-Wl,--as-needed -Wl,-z,relro)

set(PODPROF_SANITIZERS "" CACHE STRING "Comma-separated values for -fsanitize")
if(PODPROF_SANITIZERS)
  add_compile_options(-fsanitize=${PODPROF_SANITIZERS} -fno-sanitize-recover=all)
  # GCC's flow warnings misfire on instrumented code.
  add_compile_options(-Wno-maybe-uninitialized)
  add_link_options(-fsanitize=${PODPROF_SANITIZERS})
endif()

# GCC 12 sees overlapping copies in std::string concatenation where there are none (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-restrict)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let checkouts in different folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()
