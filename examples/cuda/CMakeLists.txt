# nvcc is run by hand, since enabling CUDA as a language would hand it the C compiler's options.
# The runtime is linked statically, so the program needs only the driver.
find_program(KT_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(KT_NVCC)
    get_filename_component(toolkit ${KT_NVCC} REALPATH)
    get_filename_component(toolkit ${toolkit}/../.. ABSOLUTE)
    find_library(KT_CUDART cudart_static HINTS ${toolkit} PATHS /usr/local/cuda PATH_SUFFIXES lib64 lib)
endif()
if(NOT KT_NVCC OR NOT KT_CUDART)
    message(STATUS "No nvcc or no libcudart_static.a: leaving out the CUDA example")
    return()
endif()

add_custom_command(OUTPUT scopes_cuda.o
                   COMMAND ${KT_NVCC} -O2 -std=c++17 -Xcompiler -fPIC -I${PROJECT_SOURCE_DIR}/include
                           -MD -MF scopes_cuda.d -c ${CMAKE_CURRENT_SOURCE_DIR}/scopes_cuda.cu -o scopes_cuda.o
                   DEPENDS scopes_cuda.cu DEPFILE scopes_cuda.d)
kt_add_example(scopes_cuda ${CMAKE_CURRENT_BINARY_DIR}/scopes_cuda.o)
set_target_properties(scopes_cuda PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(scopes_cuda PRIVATE ${KT_CUDART} stdc++ rt Threads::Threads ${CMAKE_DL_LIBS})
