find_path(KT_OPENGL_HEADERS GL/glcorearb.h)
find_path(KT_EGL_HEADERS EGL/egl.h)
if(NOT KT_OPENGL_HEADERS OR NOT KT_EGL_HEADERS)
    message(STATUS "Leaving out OpenGL: GL/glcorearb.h or EGL/egl.h is absent")
    return()
endif()

add_library(kt_opengl_headers INTERFACE)
target_include_directories(kt_opengl_headers SYSTEM INTERFACE ${KT_OPENGL_HEADERS} ${KT_EGL_HEADERS})
target_compile_definitions(kt_opengl_headers INTERFACE EGL_NO_X11)

kt_add_library_part(opengl)
target_link_libraries(kt_opengl PRIVATE kt_opengl_headers)
