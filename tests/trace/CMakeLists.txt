kt_add_test(trace_format format.c)
