/* Drivers and other libraries, loaded at run time. */
#ifndef KT_BASE_OS_LIBRARY_H
#define KT_BASE_OS_LIBRARY_H

#include "base/status.h"

/* Convert it to the function's own type before calling. */
typedef void (*kt_function)(void);

/* Loads by soname or absolute path, for the life of the process: unloading GPU drivers is not safe.
 * Null on failure, with kt_last_error() set. */
void *kt_library_load(const char *name);

/* The library if the process has it already, or null. */
void *kt_library_loaded(const char *name);

/* Null when the library lacks it. */
kt_function kt_library_function(void *library, const char *name);

typedef struct kt_addresses {
    uintptr_t start, size;
} kt_addresses;

/* Where the executable lies, which alone is sure never to be unloaded. */
kt_addresses kt_executable_addresses(void);

/* Keeps the plug-in that this code is linked into, if any, from being unloaded. */
void kt_stay_loaded(void);

#endif
