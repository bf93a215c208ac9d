# Builds for glibc 2.28 with the system's GCC, and links in every other library. `tools/setup wheel` fills the folder.
set(arch $ENV{KERNTIME_ARCH})
set(folder $ENV{KERNTIME_MANYLINUX})
if(NOT EXISTS ${folder}/glibc OR NOT EXISTS ${folder}/python OR NOT EXISTS ${folder}/debian/usr/include/zstd.h)
    message(FATAL_ERROR "The wheel's libraries are not in '${folder}'. `make wheel` fetches them, on Debian or Ubuntu.")
endif()

if(NOT arch STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    set(CMAKE_SYSTEM_NAME Linux)
    set(CMAKE_SYSTEM_PROCESSOR ${arch})
    set(CMAKE_CROSSCOMPILING_EMULATOR qemu-${arch}-static -L ${folder}/glibc/${arch}-conda-linux-gnu/sysroot)
endif()
set(CMAKE_C_COMPILER ${arch}-linux-gnu-gcc)
set(CMAKE_SYSROOT ${folder}/glibc/${arch}-conda-linux-gnu/sysroot)
set(CMAKE_FIND_ROOT_PATH ${folder}/debian)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)

# Despite a sysroot, GCC looks first in folders of its own, which hold a newer glibc and an unwinder that needs it.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include OUTPUT_VARIABLE gcc_headers
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(GLOB libgcc ${folder}/glibc/lib/gcc/*/*)
string(JOIN " " CMAKE_C_FLAGS_INIT -nostdinc "-isystem \"${gcc_headers}\" -idirafter =/usr/include"
       -Werror=implicit-function-declaration -fstack-protector-strong -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -DNDEBUG" CACHE STRING "The wheel is stripped")

# zstd calls these hooks if the process has them, and a program's are meant for its own copy. This renames ours.
string(JOIN ",--wrap=ZSTD_trace_" no_hooks -Wl compress_begin compress_end decompress_begin decompress_end)
foreach(kind EXE SHARED MODULE)
    string(JOIN " " CMAKE_${kind}_LINKER_FLAGS_INIT "-B\"${CMAKE_SYSROOT}/usr/lib64\" -L\"${CMAKE_SYSROOT}/usr/lib64\""
           "-Wl,-rpath-link,\"${CMAKE_SYSROOT}/lib64\" -L\"${libgcc}\"" -static-libgcc ${no_hooks}
           -Wl,-z,relro,--exclude-libs,libzstd.a:libz.a:libsqlite3.a)
endforeach()

# The tests' programs run on that glibc, wherever they are started.
if(KERNTIME_TESTS)
    string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,--dynamic-linker,\"${CMAKE_SYSROOT}/lib64/ld-2.28.so\""
           " -Wl,--disable-new-dtags,-rpath,\"${CMAKE_SYSROOT}/lib64:${libgcc}\"")
    set(ENV{PKG_CONFIG_LIBDIR} ${folder}/debian/usr/lib/${arch}-linux-gnu/pkgconfig)
    set(ENV{PKG_CONFIG_SYSROOT_DIR} ${folder}/debian)
endif()

set(archives ${folder}/debian/usr/lib/${arch}-linux-gnu)
foreach(library zstd z sqlite3 dw elf iberty protobuf-nanopb)
    set(KT_${library}_LIBRARY ${archives}/lib${library}.a CACHE FILEPATH "")
endforeach()

# What these archives need in turn.
set(CMAKE_C_STANDARD_LIBRARIES_INIT "-ldl -lm")
foreach(library lzma bz2 zstd z)
    string(APPEND CMAKE_C_STANDARD_LIBRARIES_INIT " \"${archives}/lib${library}.a\"")
endforeach()

# The oldest Python's: later headers leave out counts of references that it needs, even for the stable ABI.
file(GLOB KT_PYTHON_HEADERS ${folder}/python/include/python3*)
set(KT_LINKED_PACKAGES ${folder}/debian)
