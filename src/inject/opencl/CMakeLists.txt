if(NOT TARGET kt_opencl)
    return()
endif()
add_subdirectory(recorder)

kt_find_sources(sources hooks)
target_sources(kerntime_audit PRIVATE ${sources})
add_dependencies(kerntime_opencl kerntime_audit)
