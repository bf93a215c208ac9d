#include "cli/os/gzip.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static ssize_t write_packed(void *packed, const char *bytes, size_t size)
{
    return (ssize_t)gzfwrite(bytes, 1, size, packed);
}

static int close_packed(void *packed)
{
    return gzclose(packed) == Z_OK ? 0 : EOF;
}

kt_status cli_compress_file(FILE **file)
{
    int descriptor = fcntl(fileno(*file), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return kt_fail(KT_ERROR_IO, "cannot compress: %s", strerror(errno));
    gzFile packed = gzdopen(descriptor, "wb");
    if (!packed) {
        close(descriptor);
        return kt_fail_memory();
    }
    FILE *front = fopencookie(packed, "w", (cookie_io_functions_t){.write = write_packed, .close = close_packed});
    if (!front) {
        gzclose(packed);
        return kt_fail_memory();
    }
    (void)fclose(*file);
    *file = front;
    return KT_OK;
}
