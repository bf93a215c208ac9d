#include "base/os/search.h"

#include <glob.h>
#include <link.h>

static int add_library(struct dl_phdr_info *library, size_t size, void *paths)
{
    (void)size;
    if (library->dlpi_name && library->dlpi_name[0] == '/')
        kt_put_bytes(paths, library->dlpi_name, strlen(library->dlpi_name) + 1);
    return 0;
}

void kt_list_loaded_libraries(kt_buffer *paths)
{
    dl_iterate_phdr(add_library, paths);
}

void kt_list_matches(kt_buffer *paths, const char *pattern)
{
    glob_t matches;
    if (glob(pattern, 0, NULL, &matches) != 0)
        return;
    for (size_t i = matches.gl_pathc; i--;)
        kt_put_bytes(paths, matches.gl_pathv[i], strlen(matches.gl_pathv[i]) + 1);
    globfree(&matches);
}
