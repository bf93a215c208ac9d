/* A small file of keys and values that outlives the process: measured peaks, tuning answers. docs/trace-format.md has
 * the format. Any number of processes may use one at once. A damaged line costs only itself, and gives a diagnostic. */
#ifndef KT_BASE_STORE_H
#define KT_BASE_STORE_H

#include "base/diagnostics.h"
#include "base/os/file.h"

#define KT_STORE_LIMIT ((size_t)16 << 20)

/* kerntime/NAME under the XDG cache folder. */
kt_status kt_cache_path(const char *name, char path[KT_PATH_SIZE]);

typedef struct kt_store {
    const char *kind; /* "tuning" or "peaks" */
    const char *path; /* null for its kind's cache path */
    kt_diagnostics *diagnostics;
} kt_store;

/* Appends the key's value. False if it has none, or the file is absent or of no use. */
bool kt_store_get(const kt_store *store, const char *key, kt_buffer *value);

/* Adds or replaces a value, making the file and its folders if need be. The value has no control characters.
 * A file that a newer version wrote, or that was named by its path and is no store, is left alone. */
kt_status kt_store_put(const kt_store *store, const char *key, const char *value);

/* The same search in a file's text, which it changes. */
bool kt_store_find(const kt_store *store, char *text, size_t size, const char *key, kt_buffer *value);

#endif
