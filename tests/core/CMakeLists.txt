kt_add_test(conformance_fake conformance_fake.c LABELS threads)
