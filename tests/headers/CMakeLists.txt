if(KT_LINKED_PACKAGES) # the wheel's toolchain has no C++ library
    return()
endif()

enable_language(CXX)
add_executable(cpp_guards guards.cpp)
set_target_properties(cpp_guards PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_link_libraries(cpp_guards PRIVATE kerntime)
add_test(NAME cpp_guards COMMAND cpp_guards)
