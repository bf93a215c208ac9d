# The initial cache of the build that `make package` makes.
set(KT_MAKES_DEB ON CACHE INTERNAL "")
set(KERNTIME_TESTS OFF CACHE BOOL "")
set(CMAKE_INSTALL_PREFIX /usr CACHE PATH "")

# Debian's own flags, which choose the optimisation and the hardening.
set(CMAKE_BUILD_TYPE None CACHE STRING "")
set(ENV{DEB_BUILD_MAINT_OPTIONS} hardening=+all)
foreach(name CFLAGS CPPFLAGS LDFLAGS)
    execute_process(COMMAND dpkg-buildflags --get ${name} OUTPUT_VARIABLE ${name} OUTPUT_STRIP_TRAILING_WHITESPACE
                    COMMAND_ERROR_IS_FATAL ANY)
endforeach()
set(CMAKE_C_FLAGS "${CFLAGS} ${CPPFLAGS}" CACHE STRING "")
foreach(kind EXE SHARED MODULE)
    set(CMAKE_${kind}_LINKER_FLAGS "${LDFLAGS}" CACHE STRING "")
endforeach()
