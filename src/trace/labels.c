#include "trace/labels.h"

#include <stdlib.h>
#include <string.h>

bool kt_split_operator_label(char *label, kt_operator_label *parts)
{
    char *sequence = strstr(label, ", seq = ");
    char *details = sequence ? sequence : strstr(label, ", op_id = ");
    if (!details)
        return false;
    char *sizes = strstr(details, ", sizes = ");
    char *inputs = strstr(details, ", input_op_ids = ");
    if (inputs)
        *inputs = 0;
    parts->shapes = sizes ? sizes + strlen(", sizes = ") : NULL;
    parts->sequence = sequence ? strtoll(sequence + strlen(", seq = "), NULL, 10) : -1;
    *details = 0;
    return true;
}
