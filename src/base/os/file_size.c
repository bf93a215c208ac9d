#include "base/os/file.h"

#include <sys/stat.h>

int64_t kt_file_size(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : -1;
}
