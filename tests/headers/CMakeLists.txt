if(KT_LINKED_PACKAGES) # the wheel's toolchain has no C++ library
    return()
endif()

enable_language(CXX)
add_executable(cpp_guards guards.cpp)
target_compile_features(cpp_guards PRIVATE cxx_std_17)
target_link_libraries(cpp_guards PRIVATE kerntime)
add_test(NAME cpp_guards COMMAND cpp_guards)
