if(NOT TARGET vulkan_app)
    return()
endif()

kt_add_benchmark(vulkan_frames frames.c)
target_link_libraries(vulkan_frames PRIVATE vulkan_app)
