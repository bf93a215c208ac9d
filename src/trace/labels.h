/* The labels that PyTorch's emit_nvtx gives its operators:
 * "aten::mm, seq = 4, op_id = 7, sizes = [[2, 3], [3, 4]], input_op_ids = [...]". */
#ifndef KT_TRACE_LABELS_H
#define KT_TRACE_LABELS_H

#include "base/status.h"

typedef struct kt_operator_label {
    char *shapes;     /* inside the label, or null */
    int64_t sequence; /* autograd's number, or -1 */
} kt_operator_label;

/* Cuts such a label down to the operator's name. False, with nothing changed, for any other. */
bool kt_split_operator_label(char *label, kt_operator_label *parts);

#endif
