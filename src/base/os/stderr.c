#include "base/os/stderr.h"

#include "base/hash.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic uint64_t noted;

/* Never 0. */
static uint64_t identify(void)
{
    struct stat about = {0};
    (void)fstat(STDERR_FILENO, &about);
    return kt_hash_mix(kt_hash_mix(0, about.st_dev), about.st_ino) | 1;
}

void kt_note_stderr(void)
{
    noted = identify();
}

bool kt_has_stderr(void)
{
    return !noted || noted == identify() || isatty(STDERR_FILENO);
}
