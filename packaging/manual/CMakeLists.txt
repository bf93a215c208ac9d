# The man page and the completions, written from the tables that the command's parser and help use.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(STATUS "kerntime: the man page and the completions are left out, as their generator cannot run here")
    return()
endif()

file(READ completer.bash completer HEX)
string(REGEX REPLACE ".." "0x\\0," completer ${completer})
file(CONFIGURE OUTPUT completer.h CONTENT "static const char bash_completer[] = {${completer}0};\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS completer.bash)

add_executable(kt_manual main.c man.c bash.c zsh.c)
target_include_directories(kt_manual SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kt_manual PRIVATE kt_cli)
add_custom_target(kerntime_manual ALL)
add_dependencies(kerntime_installed kerntime_manual)

function(kt_add_manual kind name folder)
    set(file ${PROJECT_BINARY_DIR}/share/${name})
    add_custom_command(OUTPUT ${file} COMMAND kt_manual ${kind} ${file} DEPENDS kt_manual VERBATIM)
    target_sources(kerntime_manual PRIVATE ${file})
    install(FILES ${file} DESTINATION ${folder} COMPONENT command)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
kt_add_manual(man kerntime.1 ${man_folder}/man1)
kt_add_manual(bash kerntime ${data_folder}/bash-completion/completions)
kt_add_manual(zsh _kerntime ${data_folder}/zsh/site-functions)
