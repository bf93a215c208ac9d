/* The number formats in which a device has different rates. */
#ifndef KT_ANALYSIS_MODEL_PRECISION_H
#define KT_ANALYSIS_MODEL_PRECISION_H

typedef enum kt_precision {
    KT_PRECISION_UNKNOWN,
    KT_PRECISION_FP64,
    KT_PRECISION_FP32,
    KT_PRECISION_TF32,
    KT_PRECISION_FP16,
    KT_PRECISION_BF16,
    KT_PRECISION_FP8,
    KT_PRECISION_INT8,
    KT_PRECISION_COUNT
} kt_precision;

/* A key, such as "bf16"; null for an unknown one. */
static inline const char *kt_precision_name(kt_precision precision)
{
    static const char *const names[KT_PRECISION_COUNT] = {0, "fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8"};
    return names[precision];
}

/* Of an element in memory; 0 for an unknown format. */
static inline int kt_precision_bytes(kt_precision precision)
{
    static const int sizes[KT_PRECISION_COUNT] = {0, 8, 4, 4, 2, 2, 1, 1};
    return sizes[precision];
}

#endif
