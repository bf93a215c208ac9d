# kerntime._native, for the stable ABI of Python 3.9 and later. It holds its own copy of the library, and exports none.
if(SKBUILD)
    set(need REQUIRED)
endif()
if(NOT KT_PYTHON_HEADERS) # which the wheel's toolchain names
    find_package(Python 3.9 ${need} COMPONENTS Interpreter Development.Module)
    if(NOT Python_FOUND)
        message(STATUS "kerntime: the Python module is left out, as Python's headers are absent")
        return()
    endif()
    set(KT_PYTHON_HEADERS ${Python_INCLUDE_DIRS})
endif()

kt_find_sources(sources native)
add_library(kerntime_python MODULE ${sources})
target_link_libraries(kerntime_python PRIVATE kerntime_import_static kt_internal)
target_include_directories(kerntime_python SYSTEM PRIVATE ${KT_PYTHON_HEADERS})
target_link_options(kerntime_python PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic,-z,nodelete)
target_compile_options(kerntime_python PRIVATE -Wno-pedantic) # a type's slots hold functions as void pointers

# With PYTHONPATH=build/python, the module runs from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/kerntime)
set_target_properties(kerntime_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                                                 LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kerntime kerntime/*.py* kerntime/py.typed)
foreach(file ${files})
    configure_file(kerntime/${file} ${package}/${file} COPYONLY)
endforeach()
