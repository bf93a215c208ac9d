#ifndef KT_TESTS_FUZZ_USE_H
#define KT_TESTS_FUZZ_USE_H

#include "trace/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* If reading went well, finishes the trace, checks what readers promise, and analyses and exports it. Destroys it. */
void use_trace(kt_trace *trace, kt_status status);

#endif
