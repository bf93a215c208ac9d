if(NOT TARGET kt_opengl)
    return()
endif()
add_subdirectory(recorder)

# Every process under `kerntime record` loads this, so it needs only libc, and no sanitizer's runtime. Its dlsym must
# end in a tail call in any kind of build.
kt_find_sources(sources preload)
add_library(kerntime_opengl MODULE ${sources})
target_include_directories(kerntime_opengl PRIVATE $<TARGET_PROPERTY:kt_internal,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(kerntime_opengl PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all -fno-profile-arcs)
target_link_libraries(kerntime_opengl PRIVATE kt_opengl_headers ${CMAKE_DL_LIBS})
target_link_options(kerntime_opengl PRIVATE -fno-sanitize=all LINKER:-Bsymbolic,-z,nodelete)
kt_place_recorder(kerntime_opengl)
add_dependencies(kerntime_opengl kerntime_opengl_recorder)
