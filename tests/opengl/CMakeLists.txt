find_library(EGL_LOADER EGL)
find_library(OPENGL_LOADER OpenGL)
find_path(GLX_HEADERS GL/glx.h)
if(NOT TARGET kt_opengl OR NOT EGL_LOADER OR NOT OPENGL_LOADER OR NOT GLX_HEADERS)
    message(STATUS "Leaving out the OpenGL tests: the headers, libEGL.so or libOpenGL.so are absent")
    return()
endif()

add_library(opengl_setup STATIC setup.c)
set_target_properties(opengl_setup PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(opengl_setup PUBLIC ..)
target_link_libraries(opengl_setup PUBLIC kt_opengl_headers ${EGL_LOADER} ${OPENGL_LOADER})

kt_add_test(conformance_opengl conformance_opengl.c)
add_test(NAME conformance_opengl_es COMMAND conformance_opengl es)
set_tests_properties(conformance_opengl_es PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
target_link_libraries(conformance_opengl PRIVATE opengl_setup)
# The leak checker of GCC 12 misreads the size of a driver's thread-local storage, and crashes.
set_tests_properties(conformance_opengl conformance_opengl_es PROPERTIES ENVIRONMENT_MODIFICATION
                     ASAN_OPTIONS=path_list_append:intercept_tls_get_addr=0)

# One program three ways: loading GL as it runs, linked to it, and as a plug-in that is linked to it.
kt_add_test_program(opengl_known opengl_known.c)
kt_add_test_program(opengl_known_linked opengl_known.c)
add_library(opengl_known_plugin MODULE opengl_known.c)
foreach(target opengl_known_linked opengl_known_plugin)
    target_compile_definitions(${target} PRIVATE LINKED)
    target_link_libraries(${target} PRIVATE opengl_setup)
endforeach()
set_target_properties(opengl_known_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

kt_add_test(test_opengl test_opengl.c fake_opengl.c)
target_link_libraries(test_opengl PRIVATE kt_opengl_headers)

foreach(program opengl_awkward opengl_ending opengl_objects opengl_scene)
    kt_add_test_program(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE opengl_setup)
endforeach()

add_library(other_preload MODULE other_preload.c)
target_compile_options(other_preload PRIVATE -O2 -fno-sanitize=all -fno-profile-arcs)
target_link_options(other_preload PRIVATE -fno-sanitize=all LINKER:-Bsymbolic)
set_target_properties(other_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
