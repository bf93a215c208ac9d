kt_add_test(trace_format format.c)
kt_add_test(trace_stacks stacks.c)
kt_add_test(trace_shards shards.c)
kt_add_test(trace_pace pace.c)
