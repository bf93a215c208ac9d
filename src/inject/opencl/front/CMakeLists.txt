# Empty, and never installed: linking to it only makes the front need its name.
file(CONFIGURE OUTPUT empty.c CONTENT "typedef int nothing;\n")
add_library(kerntime_opencl_loader SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
set_target_properties(kerntime_opencl_loader PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

kt_add_opencl_recorder(kerntime_opencl_front)
target_link_libraries(kerntime_opencl_front PRIVATE -Wl,--no-as-needed kerntime_opencl_loader -Wl,--as-needed)
target_link_options(kerntime_opencl_front PRIVATE LINKER:-soname,libOpenCL.so.1)
set_target_properties(kerntime_opencl_front PROPERTIES SKIP_BUILD_RPATH ON)
add_dependencies(kerntime_opencl kerntime_opencl_front)
