if(TARGET kt_opencl)
    kt_add_recorder(kerntime_opencl)
    target_link_libraries(kerntime_opencl PRIVATE kt_opencl_headers)
endif()
