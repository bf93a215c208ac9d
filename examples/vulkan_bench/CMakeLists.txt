if(NOT TARGET vulkan_app)
    return()
endif()

add_library(vulkan_filter STATIC filter.c)
set_target_properties(vulkan_filter PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(vulkan_filter PUBLIC .)
target_link_libraries(vulkan_filter PUBLIC vulkan_app kerntime)
kt_add_shaders(vulkan_filter filter.comp)

foreach(name study tune crossover)
    kt_add_example(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE vulkan_filter)
endforeach()
