add_custom_target(benchmarks)
kt_add_folders(*)
