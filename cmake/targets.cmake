# The settings and helpers that every folder's CMakeLists.txt uses.
if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The command looks for the recorders in ../lib/kerntime, in the build tree and installed alike.
set(KT_RECORDER_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kerntime)

add_compile_options(-Wall -Wextra -Wpedantic -Wformat=2 -Wvla -Wundef -Wno-format-nonliteral
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wno-overlength-strings>"
                    -ffunction-sections -fdata-sections -fno-plt -fno-semantic-interposition)
add_compile_definitions(_GNU_SOURCE)
add_link_options(LINKER:--gc-sections,--as-needed)
if(KERNTIME_WERROR)
    add_compile_options(-Werror)
endif()
if(KERNTIME_SANITIZE)
    add_compile_options(-fsanitize=${KERNTIME_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${KERNTIME_SANITIZE})
endif()

# Sets `variable` to the C files under the given folders.
function(kt_find_sources variable)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Adds each folder that matches one of the patterns and has a CMakeLists.txt.
function(kt_add_folders)
    foreach(pattern ${ARGN})
        file(GLOB lists CONFIGURE_DEPENDS ${pattern}/CMakeLists.txt)
        foreach(list ${lists})
            get_filename_component(folder ${list} DIRECTORY)
            add_subdirectory(${folder})
        endforeach()
    endforeach()
endfunction()

# Adds the C files of the current folder to libkerntime, as the object library kt_<name>.
function(kt_add_library_part name)
    if(ARGN)
        set(sources ${ARGN})
    else()
        kt_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
    endif()
    add_library(kt_${name} OBJECT ${sources})
    target_link_libraries(kt_${name} PRIVATE kt_internal)
    foreach(library kerntime kerntime_static)
        target_sources(${library} PRIVATE $<TARGET_OBJECTS:kt_${name}>)
    endforeach()
endfunction()

# Puts a shared object where `kerntime record` looks for it, and lists it for installing.
function(kt_place_recorder name)
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KT_RECORDER_DIRECTORY})
    set_property(GLOBAL APPEND PROPERTY KT_RECORDERS ${name})
endfunction()

# A shared object that `kerntime record` injects. It has a copy of the library of its own, and exports none of it.
function(kt_add_recorder name)
    kt_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
    list(FILTER sources EXCLUDE REGEX "/hooks/[^/]*$") # those are the audit library's
    add_library(${name} MODULE ${sources})
    target_link_libraries(${name} PRIVATE kt_inject_host kerntime_static kt_internal)
    target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic,-z,nodelete)
    kt_place_recorder(${name})
endfunction()

# build/examples/<name>, which sees only the public headers and the shared library.
function(kt_add_example name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE kerntime m)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

# build/tests/<name>: a program that tests run, with the library's inside in view.
function(kt_add_test_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE kt_test_support)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endfunction()

# kt_add_test(name sources... [LABELS ...]): a cmocka program that ctest runs. Exit status 77 is a skip.
# The label `threads` runs it under TSan too, and `gpu` leaves it to `make test-gpu`.
function(kt_add_test name)
    cmake_parse_arguments(test "" "" LABELS ${ARGN})
    kt_add_test_program(${name} ${test_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS "${test_LABELS}")
    if(threads IN_LIST test_LABELS)
        add_dependencies(threaded_tests ${name})
    endif()
endfunction()

# build/bench/<name>, which `make bench` builds.
function(kt_add_benchmark name)
    add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
    add_dependencies(benchmarks ${name})
endfunction()
