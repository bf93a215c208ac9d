if(NOT TARGET kt_vulkan)
    return()
endif()

kt_add_recorder(kerntime_vulkan)
target_include_directories(kerntime_vulkan PRIVATE ${KT_VULKAN_INCLUDE})
target_compile_definitions(kerntime_vulkan PRIVATE VK_NO_PROTOTYPES)
target_link_options(kerntime_vulkan PRIVATE LINKER:-soname,libkerntime_vulkan.so) # see core/layer_clock.h
configure_file(kerntime_layer.json ${KT_RECORDER_DIRECTORY}/kerntime_layer.json COPYONLY)
