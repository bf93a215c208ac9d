kt_add_library_part(analysis)

# Ranges and nodes are written a field at a time. Copying them as vectors then stalls on the stores.
target_compile_options(kt_analysis PRIVATE -fno-tree-slp-vectorize)
