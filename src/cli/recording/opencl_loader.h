/* OpenCL loaders that cannot load layers. The CUDA toolkit's is one, and it comes ahead of the system's. */
#ifndef KT_CLI_RECORDING_OPENCL_LOADER_H
#define KT_CLI_RECORDING_OPENCL_LOADER_H

#include "base/os/file.h"

/* The form of the recorder that stands in front of such a loader. */
#define CLI_OPENCL_FRONT "libkerntime_opencl_front.so"

/* If programs here get such a loader, makes a folder that gives them the front instead, for
 * LD_LIBRARY_PATH. False if there is no need, or no way. */
bool cli_make_opencl_front(const char *session, char folder[KT_PATH_SIZE]);

/* Fails, saying what to do, if the loader in this file has no layers. */
kt_status cli_check_opencl_loader(const char *path);

/* Likewise for the one that programs here get, unless the front can stand in front of it. */
kt_status cli_check_usual_opencl_loader(void);

#endif
