find_library(OPENCL_LOADER OpenCL)
if(NOT TARGET kt_opencl OR NOT OPENCL_LOADER)
    message(STATUS "Leaving out the OpenCL tests: the headers or libOpenCL.so are absent")
    return()
endif()

add_library(opencl_setup STATIC setup.c)
set_target_properties(opencl_setup PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(opencl_setup PUBLIC ..)
target_link_libraries(opencl_setup PUBLIC kt_opencl_headers ${OPENCL_LOADER})

kt_add_test(conformance_opencl conformance_opencl.c)
add_test(NAME conformance_opencl_out_of_order COMMAND conformance_opencl out-of-order)
set_tests_properties(conformance_opencl_out_of_order PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
target_link_libraries(conformance_opencl PRIVATE opencl_setup)

foreach(program opencl_command_buffer opencl_known opencl_steps opencl_waits opencl_wrapped)
    kt_add_test_program(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE opencl_setup)
endforeach()

add_library(lower_layer MODULE lower_layer.c)
target_link_libraries(lower_layer PRIVATE kt_opencl_headers)
set_target_properties(lower_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

kt_add_test(test_opencl test_opencl.c fake_opencl.c LABELS threads)
target_link_libraries(test_opencl PRIVATE kt_opencl_headers)

if(TARGET kerntime_opencl)
    kt_add_test(test_opencl_layer test_opencl_layer.c)
    target_link_libraries(test_opencl_layer PRIVATE kt_opencl_headers)
    target_compile_definitions(test_opencl_layer PRIVATE LAYER_PATH="$<TARGET_FILE:kerntime_opencl>")
    add_dependencies(test_opencl_layer kerntime_opencl)
endif()
