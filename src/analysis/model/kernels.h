/* What the name of a library's kernel says of how it works: cuBLAS, CUTLASS, cuDNN, Tensile, MIOpen, PyTorch, XLA. */
#ifndef KT_ANALYSIS_MODEL_KERNELS_H
#define KT_ANALYSIS_MODEL_KERNELS_H

#include "analysis/model/precision.h"

typedef enum kt_kernel_trait {
    /* Products and convolutions */
    KT_KERNEL_SCALAR = 1 << 0,     /* uses no tensor cores */
    KT_KERNEL_STREAMING = 1 << 1,  /* has too little arithmetic to gain from them, as a matrix times a vector */
    KT_KERNEL_SMALL_TILE = 1 << 2, /* chosen for a product that is small or thin */
    KT_KERNEL_TENSILE = 1 << 3,    /* whose narrow loads may be a tuning choice */

    /* Images stored channels first */
    KT_KERNEL_CONVERTS_LAYOUT = 1 << 4,
    KT_KERNEL_GROUP_PER_CHANNEL = 1 << 5, /* a batch norm that gives each channel one workgroup */
    KT_KERNEL_PLANAR_SCALING = 1 << 6,    /* applies a batch norm, an element at a time */
    KT_KERNEL_PLANAR_DEPTHWISE = 1 << 7,
    KT_KERNEL_GROUP_NORM = 1 << 8, /* of PyTorch, which has none for channels last */

    /* Under autocast to BF16 */
    KT_KERNEL_STAYS_FP32 = 1 << 9,
    KT_KERNEL_LACKS_BF16 = 1 << 10, /* so that a slower one runs */

    /* Passes over memory */
    KT_KERNEL_VECTORISED = 1 << 11, /* runs at the speed of memory */
    KT_KERNEL_ONLY_MOVES = 1 << 12, /* copies, casts or fills */
    KT_KERNEL_FIXED_GRID = 1 << 13, /* whose grid says nothing of its data's size */
    KT_KERNEL_MANY_TENSORS = 1 << 14,
    KT_KERNEL_FUSED = 1 << 15,
    KT_KERNEL_SOFTMAX = 1 << 16,
    KT_KERNEL_LOG_SOFTMAX = 1 << 17,
    KT_KERNEL_NORMALISES_ROWS = 1 << 18, /* a softmax or a layer norm, which XLA does not tell apart */
    KT_KERNEL_BACKWARD = 1 << 19,
    KT_KERNEL_READS_NOTHING = 1 << 20, /* makes new data: a constant, or random numbers */

    KT_KERNEL_OF_PYTORCH = 1 << 21,
    KT_KERNEL_OF_XLA = 1 << 22,
    KT_KERNEL_OF_CUPY = 1 << 23,
    KT_KERNEL_OF_LIBRARY = 1 << 24, /* of products, convolutions or attention */

    KT_KERNEL_SCALES_LOSS = 1 << 25, /* of PyTorch's GradScaler */
    KT_KERNEL_FUSED_OPTIMIZER = 1 << 26,
} kt_kernel_trait;

typedef struct kt_kernel {
    const char *family;
    unsigned traits;
    kt_precision precision; /* of its arithmetic; unknown for integers and 8-bit floats too */
    int load_bytes;         /* that a thread of a product reads at once; 0 if unknown */
} kt_kernel;

/* The widest load, which a product's fast kernels need its rows to be aligned to. */
#define KT_WIDEST_LOAD_BYTES 16

kt_kernel kt_read_kernel_name(const char *name, const char *family);

#endif
