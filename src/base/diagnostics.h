/* Tells the program about trouble that no status can carry, without flooding it. Thread-safe. */
#ifndef KT_BASE_DIAGNOSTICS_H
#define KT_BASE_DIAGNOSTICS_H

#include "base/status.h"

#include <stdatomic.h>

/* All zeros writes to stderr. */
typedef struct kt_diagnostics {
    kt_log log;
    _Atomic uint64_t said[64]; /* hashes of the messages given so far */
} kt_diagnostics;

/* Each distinct message is given once, and only the first 64 are. */
void kt_diagnose(kt_diagnostics *diagnostics, kt_diagnostic id, const char *format, ...) KT_PRINTF(3);

#endif
