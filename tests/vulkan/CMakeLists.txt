if(NOT TARGET vulkan_app)
    return()
endif()

add_library(vulkan_fake MODULE fake/driver.c fake/running.c)
target_include_directories(vulkan_fake PRIVATE ${KT_VULKAN_INCLUDE})
target_link_libraries(vulkan_fake PRIVATE Threads::Threads)
target_link_options(vulkan_fake PRIVATE LINKER:-z,nodelete)
set_target_properties(vulkan_fake PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
configure_file(fake/vulkan_fake.json ${PROJECT_BINARY_DIR}/tests/vulkan_fake.json COPYONLY)

add_library(vulkan_stage STATIC stage.c)
set_target_properties(vulkan_stage PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vulkan_stage PUBLIC vulkan_app)
add_dependencies(vulkan_stage vulkan_fake)

kt_add_test_program(vulkan_habits habits/drawing.c habits/main.c habits/objects.c habits/overlaps.c habits/recordings.c
                    leaks.c)
kt_add_shaders(vulkan_habits habits/rays.rgen sized.comp)
target_link_libraries(vulkan_habits PRIVATE vulkan_stage)

# Each of these runs on the fake driver, and on the best real one: once with validation, and once for `make test-gpu`.
set(fake ${PROJECT_BINARY_DIR}/tests/vulkan_fake.json)
set(validation VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
               VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT)
kt_add_test(conformance_vulkan conformance_vulkan.c leaks.c LABELS threads)
kt_add_test(test_vulkan test_vulkan.c fixture.c on_the_fake.c leaks.c)
foreach(program conformance_vulkan test_vulkan)
    target_link_libraries(${program} PRIVATE vulkan_stage)
    set_tests_properties(${program} PROPERTIES ENVIRONMENT "VK_ICD_FILENAMES=${fake};VK_DRIVER_FILES=${fake}")
    add_test(NAME ${program}_validated COMMAND ${program})
    set_tests_properties(${program}_validated PROPERTIES TIMEOUT 300 ENVIRONMENT "${validation}")
    add_test(NAME ${program}_gpu COMMAND ${program})
    set_tests_properties(${program}_gpu PROPERTIES TIMEOUT 300 LABELS gpu)
endforeach()

kt_add_test_program(scopes_vulkan_static ${PROJECT_SOURCE_DIR}/examples/vulkan/scopes.c)
target_link_libraries(scopes_vulkan_static PRIVATE vulkan_app)

kt_add_test_program(scopes_vulkan_plain plain_submits.c)
target_link_libraries(scopes_vulkan_plain PRIVATE vulkan_app)

kt_add_test_program(vulkan_other_family other_family.c)
target_link_libraries(vulkan_other_family PRIVATE vulkan_stage)

set(layer ${PROJECT_SOURCE_DIR}/src/inject/vulkan)
kt_add_test(test_vulkan_tables test_vulkan_tables.c ${layer}/spirv.c ${layer}/formats.c)
target_include_directories(test_vulkan_tables SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(test_vulkan_tables vulkan_habits) # which compiles sized.comp
target_include_directories(test_vulkan_tables PRIVATE ${KT_VULKAN_INCLUDE})

if(KT_WEBGPUS)
    list(GET KT_WEBGPUS 0 webgpu)
    kt_add_test_program(wgpu_labels wgpu_labels.c ${PROJECT_SOURCE_DIR}/examples/webgpu/headless.c)
    target_include_directories(wgpu_labels PRIVATE ${PROJECT_SOURCE_DIR}/examples/webgpu)
    target_link_libraries(wgpu_labels PRIVATE ${webgpu})
endif()
