# This part never sees webgpu.h: the program's copy of kerntime/detail/webgpu_shim.h hands it a table.
kt_add_library_part(webgpu)
