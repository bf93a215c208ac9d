/* The CUDA runtime and the compiler's launch stubs are linked into a program, so only their names tell them from it. */
#ifndef KT_CLI_SYMBOLS_RUNTIME_FRAMES_H
#define KT_CLI_SYMBOLS_RUNTIME_FRAMES_H

#include "trace/stacks.h"

/* If the frame that `caller` has called is one of those, the stack of the line that made the call. Otherwise 0. */
uint32_t cli_site_of_runtime_call(const kt_tables *tables, uint32_t caller, uint32_t frame);

#endif
