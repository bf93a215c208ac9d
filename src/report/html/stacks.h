/* Stacks on the page. A table of them is a JSON array of [caller, frame, whether it is the user's], where a caller is a
 * place in the array plus 1, or 0. */
#ifndef KT_REPORT_HTML_STACKS_H
#define KT_REPORT_HTML_STACKS_H

#include "analysis/analysis.h"
#include "base/json_writer.h"

/* A table that grows as stacks are first needed. All zeros is an empty one. */
typedef struct kt_page_stacks {
    kt_map numbers;
    kt_buffer text; /* the members of the array; keeps any failure */
} kt_page_stacks;

/* Its place plus 1, after adding it and its callers if they are new; 0 for no stack. */
uint32_t kt_page_stack(kt_page_stacks *stacks, const kt_analysis *analysis, uint32_t stack);
void kt_page_stacks_free(kt_page_stacks *stacks);

/* Adds the members "stacks", a table of up to so many that have the most time, and "stack_times": for each, its
 * [GPU time, idle time] with those of all that it calls. */
void kt_write_stack_times(kt_json *json, const kt_analysis *analysis, size_t limit);

#endif
