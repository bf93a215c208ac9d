# What is installed, and where. Nothing that is installed holds its prefix, so the whole can be moved.
include(GNUInstallDirs)

# Builds what `cmake --install` needs, and no tests.
add_custom_target(kerntime_installed)

# Only a dependency outside the system's folders needs an RPATH. It is the same before and after installing, since
# CMake would otherwise pad it with empty entries, which stand for the current folder.
function(kt_install component)
    cmake_parse_arguments(install "" "" "TARGETS;WITH" ${ARGN})
    set_target_properties(${install_TARGETS} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${install_TARGETS} ${install_WITH} COMPONENT ${component})
    add_dependencies(kerntime_installed ${install_TARGETS})
endfunction()

if(SKBUILD)
    set(command_folder ${SKBUILD_SCRIPTS_DIR})
    set(recorder_folder ${SKBUILD_DATA_DIR}/libexec/kerntime)
    set(data_folder ${SKBUILD_DATA_DIR}/share)
    set(man_folder ${data_folder}/man)
    kt_install(python TARGETS kerntime_python WITH DESTINATION kerntime)
else()
    # The recorders stay where the command looks for them, whatever the libraries' folder is called.
    set(command_folder ${CMAKE_INSTALL_BINDIR})
    cmake_path(SET recorder_folder NORMALIZE ${command_folder}/../lib/kerntime)
    set(data_folder ${CMAKE_INSTALL_DATAROOTDIR})
    set(man_folder ${CMAKE_INSTALL_MANDIR})
    add_subdirectory(library)
endif()

if(KERNTIME_TOOLS)
    kt_install(command TARGETS kerntime_command WITH DESTINATION ${command_folder})
    get_property(recorders GLOBAL PROPERTY KT_RECORDERS)
    if(recorders)
        kt_install(command TARGETS ${recorders} WITH DESTINATION ${recorder_folder})
        install(DIRECTORY ${KT_RECORDER_DIRECTORY}/ DESTINATION ${recorder_folder} COMPONENT command
                FILES_MATCHING PATTERN *.json)
    endif()
    add_subdirectory(manual)
endif()

if(SKBUILD AND KT_LINKED_PACKAGES)
    add_subdirectory(wheel)
endif()

if(KT_MAKES_DEB)
    add_subdirectory(debian)
endif()
