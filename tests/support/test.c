#include "support/test.h"

#include "base/arena.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static kt_arena paths;
static char *folder;
static pid_t owner;

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
        _fail(file, line);
    }
}

void check_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(value - expected) <= tolerance)) {
        print_error("%.15g is not within %.15g of %.15g\n", value, tolerance, expected);
        _fail(file, line);
    }
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
    (void)about, (void)type, (void)walk;
    return remove(path);
}

static void remove_folder(void)
{
    if (getpid() == owner)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    kt_arena_free(&paths);
}

const char *test_path(const char *name)
{
    if (!folder) {
        const char *temporary = getenv("TMPDIR");
        folder = kt_arena_format(&paths, "%s/kerntime-test-XXXXXX", temporary ? temporary : "/tmp");
        if (!folder || !mkdtemp(folder) || atexit(remove_folder) != 0)
            abort();
        owner = getpid();
    }
    return kt_arena_format(&paths, "%s/%s", folder, name);
}
