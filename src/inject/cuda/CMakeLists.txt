find_program(KT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(KT_NVCC)
    file(REAL_PATH ${KT_NVCC} nvcc)
    get_filename_component(toolkit ${nvcc}/../.. ABSOLUTE)
endif()

add_library(kt_cupti_headers INTERFACE)
foreach(header cuda.h cupti.h nvtx3/nvToolsExt.h)
    string(MAKE_C_IDENTIFIER KT_RECORDER_${header} folder)
    find_path(${folder} ${header} HINTS ENV CUDA_HOME ENV CUDA_PATH ${toolkit} /usr/local/cuda
              PATH_SUFFIXES include extras/CUPTI/include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
    if(NOT ${folder})
        message(STATUS "The CUDA recorder is left out: no ${header}")
        return()
    endif()
    target_include_directories(kt_cupti_headers SYSTEM INTERFACE ${${folder}})
endforeach()

file(STRINGS ${KT_RECORDER_cupti_h}/cupti_version.h cupti_version REGEX "^#define CUPTI_API_VERSION ")
string(REGEX MATCH "[0-9]+" cupti_version "${cupti_version}")
if(cupti_version LESS 24)
    message(STATUS "The CUDA recorder is left out: it is built with the headers of CUDA 12.6 or later")
    return()
endif()

# cupti_profiler_host.h is plain C, but for an #include <string> that it does not use.
file(CONFIGURE OUTPUT stand-ins/string CONTENT "")
target_include_directories(kt_cupti_headers SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/stand-ins)

kt_add_recorder(kerntime_cuda)
# By this name a process finds the copy that it has already, whatever became of the file.
target_link_options(kerntime_cuda PRIVATE LINKER:-soname,libkerntime_cuda.so)
target_link_libraries(kerntime_cuda PRIVATE kt_cupti_headers)
target_sources(kerntime_cuda PRIVATE ../redirect/library.c ../redirect/bindings.c)

kt_find_sources(sources hooks)
target_sources(kerntime_audit PRIVATE ${sources})
add_dependencies(kerntime_cuda kerntime_audit)
