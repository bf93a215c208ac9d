kt_add_benchmark(generate_job ${PROJECT_SOURCE_DIR}/tests/jobs/simulated_job.c)
target_link_libraries(generate_job PRIVATE kerntime_static kt_internal)
