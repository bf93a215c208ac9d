# What the recorders share. Each links a copy of its own.
kt_find_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(kt_inject_host STATIC ${sources})
target_link_libraries(kt_inject_host PRIVATE kt_internal kerntime_static)

# A private unwinder. The system's, loaded this early, would take the place of a newer one that the program brings.
target_link_options(kt_inject_host INTERFACE -static-libgcc)
