include(${PROJECT_SOURCE_DIR}/cmake/webgpu.cmake)

kt_add_benchmark(webgpu_scopes_fake fake_scopes.c ${PROJECT_SOURCE_DIR}/tests/webgpu/fake_driver.c)
target_link_libraries(webgpu_scopes_fake PRIVATE kt_test_support)

if(KT_WEBGPUS)
    list(GET KT_WEBGPUS 0 webgpu)
    kt_add_benchmark(webgpu_scopes scopes.c ${PROJECT_SOURCE_DIR}/examples/webgpu/headless.c)
    target_include_directories(webgpu_scopes PRIVATE ${PROJECT_SOURCE_DIR}/examples/webgpu)
    target_link_libraries(webgpu_scopes PRIVATE kerntime ${webgpu})
endif()
