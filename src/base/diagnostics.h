/* Tells the program about trouble that no status can carry, without flooding it. Thread-safe. */
#ifndef KT_BASE_DIAGNOSTICS_H
#define KT_BASE_DIAGNOSTICS_H

#include "base/status.h"

#include <stdatomic.h>

/* All zeros writes to stderr. */
typedef struct kt_diagnostics {
    kt_log log;
    _Atomic uint64_t said[KT_DIAGNOSTIC_OUTPUT + 1][32]; /* for each id, hashes of the messages given so far */
} kt_diagnostics;

/* Each distinct message is given once, and only the first 32 with each id are. */
void kt_diagnose(kt_diagnostics *diagnostics, kt_diagnostic id, const char *format, ...) KT_PRINTF(3);

#endif
