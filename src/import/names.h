/* What the names in other profilers' traces say about their events. */
#ifndef KT_IMPORT_NAMES_H
#define KT_IMPORT_NAMES_H

#include "base/os/file.h"
#include "trace/source.h"

/* The name of the memory that was allocated before a recording began. */
#define KT_HELD_BEFORE "held before the trace"

bool kt_starts_with(const char *text, const char *prefix);

/* The KT_KEY_DIRECTION that a copy's name gives, or null. */
const char *kt_direction_of(const char *name);

/* A path in which a home folder has become "~". `user` is its owner's name, or "". The result may be in `room`. */
const char *kt_without_user(const char *path, const char *user, char room[KT_PATH_SIZE]);

/* All that is taken from a recorded environment: a place in a job, and a name to keep out of paths. */
typedef struct kt_launcher {
    int64_t rank, world_size; /* -1 unless it says */
    char user[64];
    size_t rank_source, world_size_source;
} kt_launcher;

#define KT_NO_LAUNCHER ((kt_launcher){-1, -1, "", SIZE_MAX, SIZE_MAX})

/* A quote ends the value too. */
void kt_launcher_take(kt_launcher *launcher, const char *variable, size_t length, const char *value);

/* Of sizes from a file: KT_ABSENT if either is negative or absent, or the result is too large. */
static inline int64_t kt_sum(int64_t a, int64_t b)
{
    return a < 0 || b < 0 || a > INT64_MAX - b ? KT_ABSENT : a + b;
}

static inline int64_t kt_product(int64_t a, int64_t b)
{
    int64_t product;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? KT_ABSENT : product;
}

/* python_names.c. The name of a call in Python, less the home folder and any object's address; and the stack frame that
 * such a name describes. Names are strings, and either gives KT_NONE when memory runs out. */
uint32_t kt_python_call_name(kt_tables *tables, uint32_t written);
uint32_t kt_python_call_frame(kt_tables *tables, uint32_t name);

/* Gives each mangled C++ name among the strings a readable one. */
kt_status kt_demangle_strings(kt_tables *tables, kt_renaming *renaming);

/* Replaces the mangled C++ names of a trace's operations by readable ones. */
kt_status kt_demangle_operations(kt_trace *trace);

#endif
