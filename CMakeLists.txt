cmake_minimum_required(VERSION 3.22)

file(STRINGS include/kerntime/base.h version_lines REGEX "define KT_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(kerntime VERSION ${version} DESCRIPTION "A GPU profiler" LANGUAGES C)

option(KERNTIME_TOOLS "Build the command and the recorders" ${PROJECT_IS_TOP_LEVEL})
option(KERNTIME_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(KERNTIME_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
set(KERNTIME_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
if(KERNTIME_TESTS)
    enable_testing()
    kt_add_folders(examples tests bench)
endif()
