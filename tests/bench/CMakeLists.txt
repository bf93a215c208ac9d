kt_add_test(bench_crossover crossover.c)
kt_add_test(bench_harness harness.c fake_runner.c)
kt_add_test(bench_tuner tuner.c fake_runner.c)
target_compile_definitions(bench_tuner PRIVATE RELEASED="${PROJECT_SOURCE_DIR}/tests/compatibility/released")
