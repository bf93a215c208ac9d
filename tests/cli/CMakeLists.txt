if(NOT TARGET kt_cli)
    return()
endif()

foreach(name values schedule window)
    kt_add_test(test_cli_${name} test_${name}.c)
    target_link_libraries(test_cli_${name} PRIVATE kt_cli)
endforeach()

kt_add_test_program(pretend pretend.c)
