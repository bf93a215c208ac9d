# libkerntime-import: what needs zlib, SQLite, nanopb or a demangler. It builds on calls that libkerntime hides, so the
# shared one holds all of libkerntime too.
if(KERNTIME_TOOLS OR KERNTIME_PYTHON OR KERNTIME_INSTALL)
    set(need REQUIRED)
else()
    set(need OPTIONAL)
    set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON) # built if the parent project links it
endif()
kt_find_dependency(z zlib.h zlib1g-dev ${need})
kt_find_dependency(sqlite3 sqlite3.h libsqlite3-dev ${need})
kt_find_dependency(iberty libiberty/demangle.h libiberty-dev ${need})
kt_find_dependency(protobuf-nanopb pb_decode.h libnanopb-dev ${need})
set(dependencies kerntime::z kerntime::sqlite3 kerntime::iberty kerntime::protobuf-nanopb)
foreach(dependency ${dependencies})
    if(NOT TARGET ${dependency})
        return()
    endif()
endforeach()

kt_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(kt_import OBJECT ${sources})
target_link_libraries(kt_import PRIVATE kt_internal ${dependencies})

add_library(kerntime_import_static STATIC $<TARGET_OBJECTS:kt_import>)
target_link_libraries(kerntime_import_static PUBLIC kerntime_static PRIVATE ${dependencies})
set_target_properties(kerntime_import_static PROPERTIES OUTPUT_NAME kerntime-import EXPORT_NAME import_static)

add_library(kerntime_import SHARED $<TARGET_OBJECTS:kt_import>)
target_link_libraries(kerntime_import PRIVATE -Wl,--whole-archive kerntime_static -Wl,--no-whole-archive ${dependencies})
target_include_directories(kerntime_import PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(kerntime_import PRIVATE LINKER:-Bsymbolic-functions,-z,nodelete,--exclude-libs,libiberty.a:libprotobuf-nanopb.a)
set_target_properties(kerntime_import PROPERTIES OUTPUT_NAME kerntime-import EXPORT_NAME import
                                                 VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_library(kerntime::import ALIAS kerntime_import)
add_library(kerntime::import_static ALIAS kerntime_import_static)
