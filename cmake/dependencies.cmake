# What libkerntime needs. Each back end, recorder and tool finds its own further headers.

# Makes the target kerntime::<library>. `need` is REQUIRED or OPTIONAL. The installed package defines the same targets.
function(kt_find_dependency library header debian_package need)
    find_path(KT_${library}_INCLUDE_DIR ${header})
    find_library(KT_${library}_LIBRARY ${library})
    if(KT_${library}_INCLUDE_DIR AND KT_${library}_LIBRARY)
        add_library(kerntime::${library} UNKNOWN IMPORTED GLOBAL)
        set_target_properties(kerntime::${library} PROPERTIES IMPORTED_LOCATION ${KT_${library}_LIBRARY}
                              INTERFACE_INCLUDE_DIRECTORIES ${KT_${library}_INCLUDE_DIR})
    elseif(need STREQUAL REQUIRED)
        message(FATAL_ERROR "kerntime needs lib${library} and ${header}. Install ${debian_package} or your system's "
                            "equivalent, or name their prefix in CMAKE_PREFIX_PATH.")
    endif()
endfunction()

# Under pip, the CUDA recorder's headers come from the wheels that pyproject.toml asks for.
if(SKBUILD)
    list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE cuda_wheels)
    list(PREPEND CMAKE_PREFIX_PATH ${cuda_wheels})
endif()

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
kt_find_dependency(zstd zstd.h libzstd-dev REQUIRED)
