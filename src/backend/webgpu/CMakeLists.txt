# This part never sees webgpu.h: the program's copy of kerntime/webgpu_shim.h hands it a table.
kt_add_library_part(webgpu)
