add_subdirectory(workloads)

podprof_unit_test(base podprof_base)
podprof_unit_test(profile podprof_profile)
