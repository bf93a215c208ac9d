# One .deb with the command, the recorders, the libraries and the headers.

# A package's maintainer is whoever builds it.
execute_process(COMMAND git var GIT_AUTHOR_IDENT WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE builder
                ERROR_QUIET)
string(REGEX MATCH "^.*>" CPACK_PACKAGE_CONTACT "${builder}")
if(NOT CPACK_PACKAGE_CONTACT)
    set(CPACK_PACKAGE_CONTACT "The kerntime authors")
endif()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(changelog.in changelog @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/changelog DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# CPack's own list would offer a recorder, which goes by the OpenCL loader's soname, to other packages.
set(offer "${PROJECT_VERSION_MAJOR} kerntime (>= ${PROJECT_VERSION})")
file(CONFIGURE OUTPUT shlibs CONTENT "libkerntime ${offer}\nlibkerntime-import ${offer}\n")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU profiler that says where the time went and what to fix first")
set(CPACK_PACKAGE_DESCRIPTION "kerntime records unchanged Vulkan, CUDA, OpenCL and OpenGL programs, reads
the traces of PyTorch and JAX, and explains why the GPU is idle or slow.
This package has the command, its recorders, and the C library for timing
scopes in a program of your own.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                                WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/polish.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libzstd-dev, zlib1g-dev, libsqlite3-dev, libiberty-dev, libnanopb-dev") # for the static libraries
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/triggers ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
