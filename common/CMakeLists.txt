podprof_library(base base tl::expected absl::time fmt::fmt ZLIB::ZLIB Threads::Threads)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS PODPROF_VERSION="${PROJECT_VERSION}")

podprof_proto(pprof_schema profile/pprof.proto)
podprof_library(profile profile podprof_base podprof_pprof_schema absl::flat_hash_map absl::inlined_vector)
