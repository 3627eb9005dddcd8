file(GLOB_RECURSE inputs CONFIGURE_DEPENDS src/* public/*)
list(FILTER inputs EXCLUDE REGEX "(\\.test|/testTree)\\.ts$")
set(dist ${CMAKE_CURRENT_BINARY_DIR}/dist)
set(embedded ${PROJECT_BINARY_DIR}/generated/embedded/web_assets.cc)
# A deleted input changes no other file's time, but it changes this list.
file(CONFIGURE OUTPUT inputs.txt CONTENT "${inputs}")

add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -E env PODPROF_WEB_OUTPUT=${dist} ${PROJECT_SOURCE_DIR}/scripts/web npm run --silent build
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${dist} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_folder.cmake
  DEPENDS ${inputs} ${CMAKE_CURRENT_BINARY_DIR}/inputs.txt index.html package.json package-lock.json tsconfig.json
          vite.config.ts vite.report.config.ts embed_folder.cmake
  COMMENT "Building the web explorer")

podprof_library(web_assets .)
target_sources(podprof_web_assets PRIVATE ${embedded})
