if(NOT TARGET fake_cuda_program)
    return()
endif()

# These are here and not only in pytest, so that the sanitizers run them.
set(fakes ${PROJECT_BINARY_DIR}/tests/fake_cuda)
set(on_fakes LD_LIBRARY_PATH=${fakes}/driver KERNTIME_CUPTI=${fakes}/13/libcupti.so.13)
function(add_recorded_test name)
    add_test(NAME ${name} COMMAND ${PROJECT_BINARY_DIR}/bin/kerntime record --api cuda -o ${name}.ktrace -- ${ARGN})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${on_fakes}")
endfunction()

kt_add_test_program(refusing refusing.c)
kt_add_test_program(naive_program native/naive.c)
kt_add_test_program(awkward_stacks native/awkward.c)
foreach(plugin first second)
    add_library(${plugin}_plugin MODULE native/plugin.c)
    set_target_properties(${plugin}_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(awkward_stacks ${plugin}_plugin fake_cuda_program)
endforeach()
target_compile_definitions(first_plugin PRIVATE FIRST)
foreach(target awkward_stacks naive_program first_plugin second_plugin)
    target_compile_options(${target} PRIVATE -g)
    target_link_libraries(${target} PRIVATE recorded_cuda)
endforeach()
add_dependencies(naive_program fake_cuda_program)
add_recorded_test(samples_do_no_harm $<TARGET_FILE:naive_program>)
add_recorded_test(native_stacks_do_no_harm $<TARGET_FILE:awkward_stacks> $<TARGET_FILE:first_plugin>
                  $<TARGET_FILE:second_plugin>)

find_package(Python3 3.10 COMPONENTS Development.Embed QUIET)
if(NOT TARGET Python3::Python)
    return()
endif()

kt_add_test_program(shared_python shared_python.c)
target_link_libraries(shared_python PRIVATE Python3::Python)

# The sanitizers see Python's objects if those come from malloc.
add_recorded_test(stacks_do_no_harm $<TARGET_FILE:shared_python> ${CMAKE_CURRENT_SOURCE_DIR}/program.py)
set_property(TEST stacks_do_no_harm APPEND PROPERTY ENVIRONMENT PYTHONMALLOC=malloc LSAN_OPTIONS=detect_leaks=0)
