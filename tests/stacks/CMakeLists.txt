find_package(Python3 3.10 COMPONENTS Development.Embed QUIET)
if(NOT TARGET fake_cuda_program OR NOT TARGET Python3::Python)
    return()
endif()

kt_add_test_program(shared_python shared_python.c)
target_link_libraries(shared_python PRIVATE Python3::Python)

# Here and not in pytest, so that the sanitizers run them. They see Python's objects if those come from malloc.
set(fakes ${PROJECT_BINARY_DIR}/tests/fake_cuda)
add_test(NAME stacks_do_no_harm
         COMMAND ${PROJECT_BINARY_DIR}/bin/kerntime record --api cuda -o stacks_do_no_harm.ktrace --
                 $<TARGET_FILE:shared_python> ${CMAKE_CURRENT_SOURCE_DIR}/program.py)
set_tests_properties(stacks_do_no_harm PROPERTIES TIMEOUT 300 ENVIRONMENT
    "PYTHONMALLOC=malloc;LSAN_OPTIONS=detect_leaks=0;LD_LIBRARY_PATH=${fakes}/driver;KERNTIME_CUPTI=${fakes}/13/libcupti.so.13")
