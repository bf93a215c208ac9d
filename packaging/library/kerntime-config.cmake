# find_package(kerntime) gives kerntime::kerntime and kerntime::import, and as static libraries kerntime::static and
# kerntime::import_static.

# Only the static libraries need these, so one that is absent is left for the linker to name.
foreach(kerntime_dependency zstd z sqlite3 iberty protobuf-nanopb)
    if(NOT TARGET kerntime::${kerntime_dependency})
        find_library(KT_${kerntime_dependency}_LIBRARY ${kerntime_dependency})
        add_library(kerntime::${kerntime_dependency} INTERFACE IMPORTED)
        if(KT_${kerntime_dependency}_LIBRARY)
            target_link_libraries(kerntime::${kerntime_dependency} INTERFACE "${KT_${kerntime_dependency}_LIBRARY}")
        else()
            target_link_libraries(kerntime::${kerntime_dependency} INTERFACE ${kerntime_dependency})
        endif()
    endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/kerntime-targets.cmake")
