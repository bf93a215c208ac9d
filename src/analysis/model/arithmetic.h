/* The arithmetic that a matrix product, a convolution or attention asks for, from its operator's shapes. */
#ifndef KT_ANALYSIS_MODEL_ARITHMETIC_H
#define KT_ANALYSIS_MODEL_ARITHMETIC_H

#include "analysis/model/model.h"
#include "analysis/model/precision.h"

/* Of one call of an operator, which may launch several operations. All zeros where the trace does not tell. */
typedef struct kt_arithmetic {
    const char *family;     /* kt_family_matrix, kt_family_convolution or kt_family_attention */
    kt_precision precision; /* of its inputs, so never TF32; unknown in a trace that has no types */
    bool is_backward;       /* of a convolution or attention; a product's backward pass is more products */
    bool is_upper_bound;    /* the trace does not say whether attention is causal, or which gradients are wanted */

    /* `batch` products of an m x k matrix with a k x n one.
     * A convolution: its groups; all positions of the batch; a group's output channels; the inputs of one output.
     * Attention: the batch times the heads; the queries; the keys; the size of a head. */
    double batch, m, n, k;

    double operations; /* a multiply-add is two */
    double elements;   /* each input read once, and each output written once */
} kt_arithmetic;

/* The place of the innermost operator around the launch of a GPU event, or KT_NONE. */
uint32_t kt_operator_of(const kt_model *model, const kt_event *work);

/* Of the operator at a place, which may be KT_NONE. It parses text, so keep the answer where speed matters. */
kt_arithmetic kt_arithmetic_of(const kt_model *model, uint32_t place);

/* Of the operator that captured a piece of work into a graph, where the work has KT_KEY_OPERATOR. */
kt_arithmetic kt_arithmetic_of_replay(const kt_model *model, const kt_event *work);

/* The least that crosses the memory bus; 0 if the precision is unknown. */
static inline double kt_arithmetic_bytes(const kt_arithmetic *arithmetic)
{
    return arithmetic->elements * kt_precision_bytes(arithmetic->precision);
}

#endif
