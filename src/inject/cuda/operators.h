/* PyTorch's operators with the shapes and types of their inputs, for `record --operators`. */
#ifndef KT_INJECT_CUDA_OPERATORS_H
#define KT_INJECT_CUDA_OPERATORS_H

#include "inject/cuda/nvtx.h"

/* An operator is a range in this domain. Its text is the name, shapes, types and values, with this between. */
extern const nvtx_domain operator_domain;
#define OPERATOR_SEPARATOR '\x1f'

/* Attaches to PyTorch if it has been loaded by now, and does nothing once it has tried. Thread-safe. */
void operators_attach(void);

/* At the end of a visit. The next may attach again. */
void operators_detach(void);

#endif
