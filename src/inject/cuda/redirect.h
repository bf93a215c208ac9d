/* Standing in for a function of a library that is loaded already, when it is too late for LD_PRELOAD. */
#ifndef KT_INJECT_CUDA_REDIRECT_H
#define KT_INJECT_CUDA_REDIRECT_H

#include "base/os/library.h"

/* Makes other libraries call `replacement` for the exported `original`, whether they are linked to it or ask dlsym
 * later. What dlsym has given out already stays as it is, and so does everything where the system forbids this. */
void redirect(kt_function original, kt_function replacement);

#endif
