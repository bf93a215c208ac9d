#include "base/os/spool.h"

#include "base/os/format.h"
#include "base/os/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define MEMORY_LIMIT ((size_t)4 << 20)

kt_status kt_spool_use_named_file(kt_spool *spool, const char *folder, char path[KT_PATH_SIZE])
{
    kt_format(path, KT_PATH_SIZE, "%s/kerntime-XXXXXX", folder);
    spool->descriptor = mkostemp(path, O_CLOEXEC);
    spool->has_file = spool->descriptor >= 0;
    return spool->has_file ? KT_OK : kt_fail_temporary();
}

kt_status kt_make_nameless_file(int *descriptor)
{
    char path[KT_PATH_SIZE];
    kt_spool named = {0};
    KT_TRY(kt_spool_use_named_file(&named, kt_temporary_root(), path));
    unlink(path);
    *descriptor = named.descriptor;
    return KT_OK;
}

bool kt_spool_has_room(const kt_spool *spool, size_t size)
{
    return !spool->has_file && spool->size + size <= MEMORY_LIMIT;
}

kt_status kt_spool_append(kt_spool *spool, const void *bytes, size_t size)
{
    if (kt_spool_has_room(spool, size)) {
        kt_put_bytes(&spool->memory, bytes, size);
        spool->size = spool->memory.size;
        return kt_buffer_finish(&spool->memory);
    }
    if (!spool->has_file)
        KT_TRY(kt_make_nameless_file(&spool->descriptor));
    spool->has_file = true;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(spool->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return kt_fail_temporary();
        done += (size_t)KT_MAX(written, 0);
        spool->size += (size_t)KT_MAX(written, 0);
    }
    return KT_OK;
}

kt_status kt_spool_read(const kt_spool *spool, uint64_t offset, void *bytes, size_t size)
{
    if (offset < spool->memory.size) {
        memcpy(bytes, spool->memory.bytes + offset, size);
        return KT_OK;
    }
    return pread(spool->descriptor, bytes, size, (off_t)(offset - spool->memory.size)) == (ssize_t)size
               ? KT_OK
               : kt_fail_temporary();
}

void kt_spool_free(kt_spool *spool)
{
    kt_buffer_free(&spool->memory);
    if (spool->has_file)
        close(spool->descriptor);
    *spool = (kt_spool){0};
}
