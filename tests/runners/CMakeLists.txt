# Each API's runner takes the same suite, on the best driver that the machine has.
kt_add_test(runner_cuda cuda.c suite.c LABELS gpu)

if(TARGET vulkan_app)
    kt_add_test(runner_vulkan vulkan.c suite.c ../vulkan/leaks.c)
    kt_add_shaders(runner_vulkan churn.comp)
    target_link_libraries(runner_vulkan PRIVATE vulkan_app)
    set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
                   VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
    set_tests_properties(runner_vulkan PROPERTIES ENVIRONMENT "${validation}")
endif()

if(TARGET opencl_setup)
    kt_add_test(runner_opencl opencl.c suite.c)
    target_link_libraries(runner_opencl PRIVATE opencl_setup)
endif()

if(TARGET opengl_setup)
    kt_add_test(runner_opengl opengl.c suite.c)
    target_link_libraries(runner_opengl PRIVATE opengl_setup)
    set_tests_properties(runner_opengl PROPERTIES ENVIRONMENT_MODIFICATION
                         ASAN_OPTIONS=path_list_append:intercept_tls_get_addr=0)
endif()

foreach(webgpu ${KT_WEBGPUS})
    kt_add_test(runner_${webgpu} webgpu.c suite.c)
    target_link_libraries(runner_${webgpu} PRIVATE ${webgpu}_workload)
endforeach()

add_library(gpu_testbeds STATIC gpus.c)
set_target_properties(gpu_testbeds PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gpu_testbeds PUBLIC ..)
target_link_libraries(gpu_testbeds PUBLIC kerntime_static kt_internal)
target_compile_definitions(gpu_testbeds PRIVATE $<$<TARGET_EXISTS:kt_vulkan>:KT_HAS_VULKAN>
                                                $<$<TARGET_EXISTS:kt_opencl>:KT_HAS_OPENCL>)

kt_add_test(runner_flush flush.c LABELS gpu)
target_link_libraries(runner_flush PRIVATE gpu_testbeds)
