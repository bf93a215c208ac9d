/* The program and its libraries, to turn addresses into frames that `record` can name later. Thread-safe. */
#ifndef KT_INJECT_HOST_BINARIES_H
#define KT_INJECT_HOST_BINARIES_H

#include "trace/stream.h"

/* Once for the recorder's stream, and again for that of a forked child. */
void kt_binaries_start(kt_stream *stream);

typedef struct kt_binary_counts {
    uint64_t unloads; /* while this stays the same, an address keeps its meaning */
    uint64_t loads_and_unloads;
} kt_binary_counts;

/* Takes in what has been loaded and unloaded since the last call. The counts are of all time. */
kt_binary_counts kt_binaries_update(void);

typedef struct kt_code_facts {
    bool is_runtime; /* kerntime, or a GPU API's loader, driver or library */
    bool may_be_unloaded;
} kt_code_facts;

/* As of the last update. */
kt_code_facts kt_code_at(uintptr_t address);

/* The stack of these addresses, innermost first, or 0. Each lies inside its instruction, so take 1 from a return
 * address. One that was in no binary at the last update is left out. Unless it may add to the stream's stacks, it
 * gives the outer part that is there already. */
uint32_t kt_native_stack(const uintptr_t *addresses, size_t count, bool may_add);

#endif
