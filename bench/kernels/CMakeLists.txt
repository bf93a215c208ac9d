kt_add_benchmark(repeatability repeatability.c)
target_link_libraries(repeatability PRIVATE gpu_testbeds)

if(TARGET vulkan_filter)
    kt_add_benchmark(tuner_race tuner_race.c)
    target_link_libraries(tuner_race PRIVATE vulkan_filter)
endif()
