podprof_library(worker . podprof_service podprof_store podprof_push podprof_capture)
