kt_add_test_program(workload workload.c)
kt_add_test_program(closer closer.c)
kt_add_test(hardening_stream stream.c)

if(TARGET vulkan_app)
    kt_add_test_program(soak soak.c)
    target_link_libraries(soak PRIVATE vulkan_app)
endif()
