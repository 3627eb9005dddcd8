podprof_library(base base tl::expected absl::time fmt::fmt PkgConfig::deflate ZLIB::ZLIB OpenSSL::Crypto Threads::Threads)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS PODPROF_VERSION="${PROJECT_VERSION}")

podprof_proto(pprof_schema profile/pprof.proto)
podprof_proto(otlp_schema profile/otlp.proto)
podprof_library(profile profile podprof_base podprof_pprof_schema podprof_otlp_schema absl::strings absl::flat_hash_map absl::inlined_vector)

podprof_library(http http podprof_base absl::strings cpprestsdk::cpprest OpenSSL::SSL)
target_compile_definitions(podprof_http PRIVATE _TURN_OFF_PLATFORM_STRING)  # cpprestsdk would define a macro U
podprof_library(kube kube podprof_http podprof_yaml nlohmann_json::nlohmann_json spdlog::spdlog)
podprof_library(api api podprof_kube podprof_profile)
podprof_library(store store podprof_api pugixml::pugixml)
podprof_library(push push podprof_api)
podprof_library(service service podprof_kube PkgConfig::httplib PkgConfig::prometheus)
podprof_library(yaml yaml podprof_base absl::strings nlohmann_json::nlohmann_json yaml-cpp)
