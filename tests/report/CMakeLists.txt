kt_add_test(report_calls calls.c sample.c)
kt_add_test(report_document document.c)
kt_add_test_program(report_sample write_sample.c sample.c)
kt_add_test_program(report_list_publicly list_publicly.c)
