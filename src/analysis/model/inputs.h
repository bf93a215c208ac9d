/* An operator's inputs, from the lists in KT_KEY_SHAPES, KT_KEY_INPUT_TYPES and KT_KEY_INPUT_VALUES. */
#ifndef KT_ANALYSIS_MODEL_INPUTS_H
#define KT_ANALYSIS_MODEL_INPUTS_H

#include "analysis/model/precision.h"
#include "base/buffer.h"
#include "trace/trace.h"

#define KT_RANK_LIMIT 8

/* The rank is 0 for a scalar, for an input that is not recorded, and for one with more than KT_RANK_LIMIT sizes. */
typedef struct kt_sizes {
    size_t rank;
    int64_t sizes[KT_RANK_LIMIT];
} kt_sizes;

/* `detail` is the operator's, and inputs count from 0. */
kt_sizes kt_input_shape(const kt_tables *tables, uint32_t detail, size_t input);

/* Of a scalar, or a list of them: whole numbers, with 1 for true and 0 for false. */
kt_sizes kt_input_values(const kt_tables *tables, uint32_t detail, size_t input);

/* As it is stored, so never TF32. */
kt_precision kt_input_precision(const kt_tables *tables, uint32_t detail, size_t input);

/* Writes the shapes of the first inputs, as "[8,64] [64,32]". Scalars are left out, and null shapes are none. */
void kt_put_shapes(kt_buffer *out, const char *shapes, size_t input_count);

/* The product of the sizes from the one at `first` on. */
static inline double kt_volume(const kt_sizes *shape, size_t first)
{
    double volume = 1;
    for (size_t i = first; i < shape->rank; i++)
        volume *= (double)shape->sizes[i];
    return volume;
}

#endif
