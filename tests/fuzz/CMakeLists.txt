# libFuzzer targets, which `make fuzz` runs. Other builds only compile them, so that they stay in step.
if(NOT TARGET kerntime_import_static)
    return()
endif()

add_library(fuzz_support OBJECT fuzz.c)
target_link_libraries(fuzz_support PUBLIC kerntime_import_static kt_test_support)
add_custom_target(fuzzers)

function(add_fuzzer parser)
    if(KERNTIME_SANITIZE MATCHES fuzzer-no-link)
        kt_add_test_program(fuzz_${parser} ${parser}.c ${ARGN})
        target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${parser} OBJECT ${parser}.c)
    endif()
    target_link_libraries(fuzz_${parser} PRIVATE fuzz_support)
    add_dependencies(fuzzers fuzz_${parser})
endfunction()

add_fuzzer(json)
add_fuzzer(ktrace)
add_fuzzer(spirv ${PROJECT_SOURCE_DIR}/src/inject/vulkan/spirv.c)
add_fuzzer(tuning ../bench/fake_runner.c)
