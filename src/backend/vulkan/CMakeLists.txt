find_path(KT_VULKAN_INCLUDE vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include)
if(NOT KT_VULKAN_INCLUDE)
    message(STATUS "kerntime: Vulkan is left out, as its headers are absent")
    return()
endif()

kt_add_library_part(vulkan)
target_include_directories(kt_vulkan PRIVATE ${KT_VULKAN_INCLUDE})
target_compile_definitions(kt_vulkan PRIVATE VK_NO_PROTOTYPES)

find_program(KT_GLSLANG NAMES glslang glslangValidator HINTS $ENV{VULKAN_SDK}/bin)
if(KT_GLSLANG)
    add_custom_command(OUTPUT testbed.comp.h DEPENDS testbed.comp
                       COMMAND ${KT_GLSLANG} --quiet -V --vn kt_vk_builtins -o testbed.comp.h
                               ${CMAKE_CURRENT_SOURCE_DIR}/testbed.comp)
    target_sources(kt_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/testbed.comp.h)
    target_include_directories(kt_vulkan SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
else()
    message(STATUS "kerntime: `peaks` will leave Vulkan out, as glslang is absent")
endif()
