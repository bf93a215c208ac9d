include(${PROJECT_SOURCE_DIR}/cmake/webgpu.cmake)

kt_add_test(webgpu_queries test_queries.c fake_driver.c)
kt_add_test(webgpu_misuse test_misuse.c fake_driver.c)

# The two sources of wgpu-native have different generations of webgpu.h, so each gets every test.
foreach(webgpu ${KT_WEBGPUS})
    add_library(${webgpu}_workload OBJECT workload.c ${PROJECT_SOURCE_DIR}/examples/webgpu/headless.c)
    target_include_directories(${webgpu}_workload PUBLIC ${PROJECT_SOURCE_DIR}/examples/webgpu)
    target_link_libraries(${webgpu}_workload PUBLIC kt_test_support ${webgpu})
    kt_add_test(${webgpu}_conformance conformance.c)
    kt_add_test(${webgpu}_passes test_passes.c)
    target_link_libraries(${webgpu}_conformance PRIVATE ${webgpu}_workload)
    target_link_libraries(${webgpu}_passes PRIVATE ${webgpu}_workload)
endforeach()

# Wrapping a symbol with nothing leaves the shim's weak reference to it null. headless.c keeps the real one.
if(KT_WEBGPUS)
    list(GET KT_WEBGPUS -1 webgpu)
    kt_add_test(webgpu_standard test_standard.c workload.c ${PROJECT_SOURCE_DIR}/examples/webgpu/headless.c)
    target_include_directories(webgpu_standard PRIVATE ${PROJECT_SOURCE_DIR}/examples/webgpu)
    target_compile_definitions(webgpu_standard PRIVATE wgpuDevicePoll=__real_wgpuDevicePoll)
    target_link_libraries(webgpu_standard PRIVATE ${webgpu} -Wl,--wrap=wgpuDevicePoll)
endif()
