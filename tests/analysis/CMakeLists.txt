foreach(name accounts breakdown findings frames properties steps tables vocabulary)
    kt_add_test(analysis_${name} ${name}.c program.c)
endforeach()
