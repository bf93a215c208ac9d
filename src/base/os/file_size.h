#ifndef KT_BASE_OS_FILE_SIZE_H
#define KT_BASE_OS_FILE_SIZE_H

#include <stdint.h>

/* -1 for anything but a regular file. */
int64_t kt_file_size(const char *path);

#endif
