# The libraries and their headers, with a CMake package and pkg-config files.
include(CMakePackageConfigHelpers)

kt_install(library TARGETS kerntime kerntime_static kerntime_import kerntime_import_static
           WITH EXPORT kerntime INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
                LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT library ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kerntime DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT library)
install(FILES ${PROJECT_SOURCE_DIR}/docs/report.schema.json DESTINATION ${data_folder}/kerntime COMPONENT library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kerntime)
install(EXPORT kerntime NAMESPACE kerntime:: FILE kerntime-targets.cmake DESTINATION ${package_folder}
        COMPONENT library)
write_basic_package_version_file(kerntime-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES kerntime-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/kerntime-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

function(kt_install_pkg_config name description private_libraries)
    file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    configure_file(library.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
            COMPONENT library)
endfunction()

set(core "-lzstd -lm -ldl -pthread")
kt_install_pkg_config(kerntime "Times GPU work and reports on it" ${core})
kt_install_pkg_config(kerntime-import "All of kerntime, with the readers of other tools' traces"
                      "-lkerntime -lz -lsqlite3 -liberty -lprotobuf-nanopb ${core}")
