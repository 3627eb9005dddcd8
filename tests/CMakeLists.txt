add_subdirectory(workloads)

podprof_unit_test(base podprof_base)
podprof_unit_test(profile podprof_profile)
podprof_unit_test(http podprof_http PkgConfig::httplib)
podprof_unit_test(kube podprof_kube)
podprof_unit_test(store podprof_store PkgConfig::httplib)
podprof_unit_test(operator podprof_operator)
podprof_unit_test(worker podprof_worker)
podprof_unit_test(query podprof_formats)
podprof_unit_test(cli podprof_cli)

add_executable(query_benchmark benchmarks/query_benchmark.cc)
target_link_libraries(query_benchmark PRIVATE podprof_query)
