kt_add_test_program(list_events list_events.c)
