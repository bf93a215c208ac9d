pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_custom_target(threaded_tests)

kt_find_sources(sources support)
add_library(kt_test_support STATIC ${sources})
set_target_properties(kt_test_support PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(kt_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(kt_test_support PUBLIC kerntime_static kt_internal PkgConfig::CMOCKA)

kt_add_folders(*)
