if(NOT TARGET kerntime_cuda)
    return()
endif()

find_library(KT_CUPTI_LIBRARY NAMES cupti libcupti.so.13 libcupti.so.12 HINTS ${KT_RECORDER_cupti_h}/..
             PATH_SUFFIXES lib64 lib)
if(KT_CUPTI_LIBRARY)
    add_library(cupti_floor MODULE EXCLUDE_FROM_ALL floor.c)
    target_link_libraries(cupti_floor PRIVATE kt_cupti_headers Threads::Threads ${KT_CUPTI_LIBRARY})
    set_target_properties(cupti_floor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
    add_dependencies(benchmarks cupti_floor)
endif()
