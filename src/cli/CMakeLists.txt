# Each NAME.c here but main.c is a subcommand and defines cli_NAME_command. What they share is in the subfolders.
file(GLOB commands CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM commands main.c)

# The help lists them in the order in which people use them.
foreach(name peaks.c top.c export.c compare.c report.c record.c)
    if(name IN_LIST commands)
        list(REMOVE_ITEM commands ${name})
        list(PREPEND commands ${name})
    endif()
endforeach()
list(TRANSFORM commands REPLACE "(.*)\\.c" "X(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT commands.h CONTENT "#define CLI_COMMANDS(X) ${commands}\n")

# All but main.c is a library, so that tests can reach it.
kt_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(kt_cli STATIC ${sources})
set_target_properties(kt_cli PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(kt_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kt_cli PUBLIC $<TARGET_NAME_IF_EXISTS:kerntime_import_static> kerntime_static kt_internal m)
kt_find_dependency(dw elfutils/libdwfl.h libdw-dev REQUIRED)
kt_find_dependency(elf gelf.h libelf-dev REQUIRED)
target_link_libraries(kt_cli PRIVATE kerntime::z kerntime::sqlite3 kerntime::dw kerntime::elf kerntime::iberty)

foreach(api vulkan webgpu cuda opencl opengl)
    if(TARGET kt_${api} AND EXISTS ${PROJECT_SOURCE_DIR}/src/backend/${api}/probe.c)
        string(TOUPPER ${api} api)
        target_compile_definitions(kt_cli PRIVATE KT_HAS_${api})
    endif()
endforeach()

add_executable(kerntime_command main.c)
target_link_libraries(kerntime_command PRIVATE kt_cli)
set_target_properties(kerntime_command PROPERTIES OUTPUT_NAME kerntime
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
