find_path(KT_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include)
if(NOT KT_VULKAN_INCLUDE)
    message(STATUS "kerntime: Vulkan is left out, as its headers are absent")
    return()
endif()

kt_add_library_part(vulkan)
target_include_directories(kt_vulkan PRIVATE ${KT_VULKAN_INCLUDE})
target_compile_definitions(kt_vulkan PRIVATE VK_NO_PROTOTYPES)
