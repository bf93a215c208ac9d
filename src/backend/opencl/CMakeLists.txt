find_path(KT_OPENCL_HEADERS CL/cl_icd.h)
if(NOT KT_OPENCL_HEADERS)
    message(STATUS "Leaving out OpenCL: CL/cl_icd.h is absent")
    return()
endif()

add_library(kt_opencl_headers INTERFACE)
target_include_directories(kt_opencl_headers SYSTEM INTERFACE ${KT_OPENCL_HEADERS})
target_compile_definitions(kt_opencl_headers INTERFACE CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_2_APIS)

kt_add_library_part(opencl)
target_link_libraries(kt_opencl PRIVATE kt_opencl_headers)
