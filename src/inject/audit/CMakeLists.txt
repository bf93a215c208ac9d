# Every process under `kerntime record` loads this, in a namespace of its own, where no sanitizer's runtime can be.
kt_find_sources(sources .)
add_library(kerntime_audit MODULE ${sources} ../redirect/library.c)
target_include_directories(kerntime_audit PRIVATE $<TARGET_PROPERTY:kt_internal,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(kerntime_audit PRIVATE -O2 -fno-sanitize=all -fno-profile-arcs)
target_link_libraries(kerntime_audit PRIVATE ${CMAKE_DL_LIBS})
target_link_options(kerntime_audit PRIVATE -fno-sanitize=all)
kt_place_recorder(kerntime_audit)
