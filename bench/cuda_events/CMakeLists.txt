kt_add_benchmark(cuda_scopes scopes.c)
target_link_libraries(cuda_scopes PRIVATE kerntime_static kt_internal)

# With the tests' driver, whose calls cost little and always the same, kerntime's own share stands out.
kt_add_benchmark(cuda_scopes_fake scopes.c)
target_link_libraries(cuda_scopes_fake PRIVATE kerntime_static kt_internal -Wl,--no-as-needed fake_cuda -Wl,--as-needed)
