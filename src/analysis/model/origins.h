/* What each stack says of where its events came from. An event's stack is kt_event_stack:
 *
 *     const kt_origin *origin = &origins[kt_event_stack(trace, event)];  or kt_origin_of(model, event)
 *     kt_line line = kt_line_of(tables, origin->line);
 *
 * The numbers depend on the tables alone, so they are the same in every shard and can key a sum. */
#ifndef KT_ANALYSIS_MODEL_ORIGINS_H
#define KT_ANALYSIS_MODEL_ORIGINS_H

#include "base/buffer.h"
#include "trace/stacks.h"

/* Each number is 0 if there is none. */
typedef struct kt_origin {
    uint32_t source; /* the stack, this one or a caller's, that ends at the user's line */
    uint32_t line;   /* a frame with that line: the same for all that agree in file, line and function */

    /* The stack that ends at the innermost nn.Module. Its parent's `module` is the next one out. */
    uint32_t module;

    bool is_backward;   /* the user's line only waits for the backward pass, whose forward line is not known */
    bool hides_callees; /* see libraries.h */
} kt_origin;

/* One for each stack of the tables, and for stack 0. Null when memory runs out. The caller frees them. */
kt_origin *kt_find_origins(const kt_allocator *allocator, const kt_tables *tables);

/* A frame as reports show it. What is not known is null or 0. Native code with no file has its binary for one. */
typedef struct kt_line {
    const char *file, *function;
    uint64_t offset; /* in its binary, if it is native */
    uint32_t line;
    bool is_users; /* said only of the frames of a finding's stack */
} kt_line;

/* Of frame 0, nothing is known. */
kt_line kt_line_of(const kt_tables *tables, uint32_t frame);

/* "model.py:41", with at most so many of the folders that the file is in. */
void kt_put_line(kt_buffer *out, const kt_line *line, size_t folder_count);

/* Likewise "step (train.py:41)". The function of an nn.Module has its class in front. */
void kt_put_frame(kt_buffer *out, const kt_tables *tables, uint32_t frame, size_t folder_count);

/* The class of the innermost nn.Module, or null. Equal names have equal addresses. */
const char *kt_module_of(const kt_tables *tables, const kt_origin *origin);

#endif
