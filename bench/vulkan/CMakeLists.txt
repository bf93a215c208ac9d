if(NOT TARGET vulkan_app)
    return()
endif()

kt_add_benchmark(vulkan_frames frames.c)
target_link_libraries(vulkan_frames PRIVATE vulkan_app)
add_dependencies(benchmarks vulkan_fake)

kt_add_benchmark(vulkan_devices devices.c)
target_link_libraries(vulkan_devices PRIVATE vulkan_app)

kt_add_benchmark(vulkan_scopes scopes.c scope_loop.c)
target_link_libraries(vulkan_scopes PRIVATE kerntime vulkan_app)

if(TARGET host_scopes_tracy)
    enable_language(CXX)
    kt_add_benchmark(vulkan_scopes_tracy tracy.cpp scope_loop.c)
    target_include_directories(vulkan_scopes_tracy SYSTEM PRIVATE ${TRACY_INCLUDE_DIR})
    target_link_libraries(vulkan_scopes_tracy PRIVATE ${TRACY_LIBRARY} vulkan_app Threads::Threads)
endif()
