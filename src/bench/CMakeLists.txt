kt_add_library_part(bench)
