# Finds wgpu-native for the examples, tests and benchmarks; libkerntime needs none. It comes installed, as from
# conda-forge, or in the Python wheel `wgpu`. Each that is found becomes a target, and is listed in KT_WEBGPUS.
include_guard(GLOBAL)

find_path(KT_WGPU_installed_INCLUDE_DIR wgpu.h PATH_SUFFIXES webgpu)
find_library(KT_WGPU_installed_LIBRARY wgpu_native)
find_path(KT_WGPU_wheel_INCLUDE_DIR libwgpu_native-release.so PATH_SUFFIXES wgpu/resources)
find_library(KT_WGPU_wheel_LIBRARY wgpu_native-release HINTS ${KT_WGPU_wheel_INCLUDE_DIR})

set(found "")
foreach(source installed wheel)
    if(KT_WGPU_${source}_INCLUDE_DIR AND KT_WGPU_${source}_LIBRARY)
        add_library(wgpu_${source} INTERFACE)
        target_include_directories(wgpu_${source} SYSTEM INTERFACE ${KT_WGPU_${source}_INCLUDE_DIR})
        target_link_libraries(wgpu_${source} INTERFACE ${KT_WGPU_${source}_LIBRARY})
        list(APPEND found wgpu_${source})
    endif()
endforeach()
set(KT_WEBGPUS "${found}" CACHE INTERNAL "")
if(NOT found)
    message(STATUS "No wgpu-native: leaving out the WebGPU example and benchmark, and skipping its tests on a driver")
endif()
