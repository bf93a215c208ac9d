if(NOT TARGET kerntime_cuda)
    return()
endif()

# build/tests/fake_cuda/<folder>/lib<name>.so.<version>
function(add_fake_library target folder name version)
    add_library(${target} SHARED ${ARGN})
    target_link_libraries(${target} PUBLIC kt_cupti_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cuda/${folder})
endfunction()

add_fake_library(recorded_cuda driver cuda 1 fake/driver.c fake/contexts.c)
add_fake_library(recorded_nvml driver nvidia-ml 1 fake/nvml.c)
add_fake_library(recorded_cupti_11 11 cupti 11.8 fake/cupti.c)
add_fake_library(recorded_cupti_12 12 cupti 12 fake/cupti.c)
add_fake_library(recorded_cupti_13 13 cupti 13 fake/cupti.c fake/sampling.c fake/scoped.c)
add_fake_library(version_only driver version_only 1 fake/python.c)
add_fake_library(annotated_library driver annotated 1 annotated_library.c)
target_compile_definitions(recorded_cupti_11 PRIVATE FAKE_VERSION=18)
target_compile_definitions(recorded_cupti_12 PRIVATE FAKE_VERSION=22)
target_compile_definitions(recorded_cupti_13 PRIVATE FAKE_VERSION=130001)

kt_add_test_program(fake_cuda_program fake_cuda_program.c fake_features.c fake_waits.c)
target_link_libraries(fake_cuda_program PRIVATE annotated_library ${CMAKE_DL_LIBS})
foreach(target recorded_nvml recorded_cupti_11 recorded_cupti_12 recorded_cupti_13 fake_cuda_program)
    target_link_libraries(${target} PRIVATE recorded_cuda)
endforeach()
add_dependencies(fake_cuda_program kerntime_cuda list_events recorded_nvml recorded_cupti_11 recorded_cupti_12 recorded_cupti_13
                 version_only)

# One has its calls of CUPTI bound as it starts, in memory that is then read-only; the other, as it first makes each.
foreach(binding now lazy)
    kt_add_test_program(profiling_program_${binding} profiling_program.c)
    target_compile_options(profiling_program_${binding} PRIVATE -fplt)
    target_link_libraries(profiling_program_${binding} PRIVATE recorded_cupti_13 recorded_cuda ${CMAKE_DL_LIBS})
    target_link_options(profiling_program_${binding} PRIVATE LINKER:-z,relro,-z,${binding})
    add_dependencies(fake_cuda_program profiling_program_${binding})
endforeach()
