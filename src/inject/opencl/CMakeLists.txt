if(NOT TARGET kt_opencl)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(opencl_recorder OBJECT ${sources})
target_link_libraries(opencl_recorder PUBLIC kt_opencl_headers PRIVATE kt_internal)
target_compile_definitions(opencl_recorder PUBLIC CL_USE_DEPRECATED_OPENCL_1_1_APIS)

function(kt_add_opencl_recorder name)
    kt_add_recorder(${name})
    target_link_libraries(${name} PRIVATE opencl_recorder)
    target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    set_target_properties(${name} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

add_subdirectory(layer)
add_subdirectory(front)
