kt_add_test(descs descs.c)
