if(NOT TARGET vulkan_app)
    return()
endif()

kt_add_test(conformance_vulkan conformance_vulkan.c)
target_link_libraries(conformance_vulkan PRIVATE vulkan_app)
