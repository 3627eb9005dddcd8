include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

podprof_library(query query podprof_profile podprof_yaml absl::flat_hash_set absl::strings PkgConfig::RE2)
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/presets/*.yaml)
podprof_embed_yaml(podprof_query explorer/query/preset.h podprof::query::built_in_presets_yaml ${presets})

podprof_library(formats formats podprof_query nlohmann_json::nlohmann_json)
