kt_add_test(compare_statistics statistics.c)
