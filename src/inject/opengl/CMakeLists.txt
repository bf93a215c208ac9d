if(NOT TARGET kt_opengl)
    return()
endif()
add_subdirectory(recorder)

kt_find_sources(sources hooks)
target_sources(kerntime_audit PRIVATE ${sources})
target_link_libraries(kerntime_audit PRIVATE kt_opengl_headers)
add_dependencies(kerntime_opengl kerntime_audit)
