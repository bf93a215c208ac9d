#include "cli/os/gzip.h"

#include "import/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Text that shrinks so well that it nears the limit of our own reader is packed less tightly for a while. */
static ssize_t write_packed(void *packed, const char *bytes, size_t size)
{
    z_off_t written = gzoffset(packed); /* a pipe does not say */
    bool is_near_limit =
        written >= 0 && (uint64_t)gztell(packed) + size + KT_GZIP_ALLOWANCE / 2 > kt_gzip_size_limit((uint64_t)written);
    gzsetparams(packed, Z_DEFAULT_COMPRESSION, is_near_limit ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY);
    return (ssize_t)gzfwrite(bytes, 1, size, packed);
}

static ssize_t write_stored(void *packed, const char *bytes, size_t size)
{
    return (ssize_t)gzfwrite(bytes, 1, size, packed);
}

static int close_packed(void *packed)
{
    return gzclose(packed) == Z_OK ? 0 : EOF;
}

kt_status cli_compress_file(FILE **file, bool only_wraps)
{
    int descriptor = fcntl(fileno(*file), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return kt_fail(KT_ERROR_IO, "cannot compress: %s", strerror(errno));
    gzFile packed = gzdopen(descriptor, only_wraps ? "wb0" : "wb");
    if (!packed) {
        close(descriptor);
        return kt_fail_memory();
    }
    cookie_io_functions_t functions = {.write = only_wraps ? write_stored : write_packed, .close = close_packed};
    FILE *front = fopencookie(packed, "w", functions);
    if (!front) {
        gzclose(packed);
        return kt_fail_memory();
    }
    (void)fclose(*file);
    *file = front;
    return KT_OK;
}
