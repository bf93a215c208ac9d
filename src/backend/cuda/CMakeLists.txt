# The driver is loaded at run time and declared in driver.h, so this part needs no toolkit. Only its markers do.
kt_add_library_part(cuda)

find_path(KT_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
          PATH_SUFFIXES include nvidia/cu13/include nvidia/nvtx/include)
if(KT_NVTX_INCLUDE_DIR)
    target_include_directories(kt_cuda SYSTEM PRIVATE ${KT_NVTX_INCLUDE_DIR})
    target_compile_definitions(kt_cuda PRIVATE KT_HAS_NVTX)
else()
    message(STATUS "No nvtx3/nvToolsExt.h: CUDA scopes will leave no NVTX markers")
endif()
