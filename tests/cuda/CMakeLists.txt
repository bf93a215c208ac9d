# A program that is linked to the fake has a libcuda.so.1 already, and that is the one that kerntime then loads.
add_library(fake_cuda SHARED fake_driver.c)
target_link_libraries(fake_cuda PRIVATE kt_internal Threads::Threads)
target_link_options(fake_cuda INTERFACE LINKER:--disable-new-dtags) # or LD_LIBRARY_PATH could find the real one first
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cuda)

add_library(cuda_card OBJECT card.c per_thread.c)
target_link_libraries(cuda_card PUBLIC kt_test_support)

function(add_fake_cuda_test name)
    kt_add_test(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE cuda_card -Wl,--no-as-needed fake_cuda -Wl,--as-needed)
endfunction()

add_fake_cuda_test(cuda_conformance_fake conformance.c LABELS threads)
add_fake_cuda_test(cuda_streams_fake test_streams.c)
add_fake_cuda_test(cuda_faults test_faults.c)
if(KT_NVTX_INCLUDE_DIR AND EXISTS ${KT_NVTX_INCLUDE_DIR}/cuda.h)
    add_fake_cuda_test(cuda_toolkit test_toolkit.c)
    target_include_directories(cuda_toolkit SYSTEM PRIVATE ${KT_NVTX_INCLUDE_DIR})
endif()

add_executable(cuda_disabled disabled.c)
target_include_directories(cuda_disabled PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(cuda_disabled PRIVATE -O0 -U_FORTIFY_SOURCE)
add_test(NAME cuda_disabled COMMAND cuda_disabled)

kt_add_test(cuda_conformance conformance.c LABELS gpu)
kt_add_test(cuda_streams test_streams.c LABELS gpu)
target_link_libraries(cuda_conformance PRIVATE cuda_card)
target_link_libraries(cuda_streams PRIVATE cuda_card)

kt_add_test_program(cuda_endings endings.c)
target_link_libraries(cuda_endings PRIVATE cuda_card)
