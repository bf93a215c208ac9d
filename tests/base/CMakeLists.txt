kt_add_test(base_layer base.c)
