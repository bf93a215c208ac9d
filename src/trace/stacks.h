/* The stacks of host threads, as a table of (parent, frame) pairs. A stack is the number of its innermost pair, and 0
 * is the empty one. A parent's number is always below its children's.
 *
 * An event keeps its stack in its detail, apart from the attributes, so that it is no larger for having one. */
#ifndef KT_TRACE_STACKS_H
#define KT_TRACE_STACKS_H

#include "base/os/file.h"
#include "trace/tables.h"

/* Text is never null in a table; on the way in, null means "". What is not known is "" or 0. */
typedef struct kt_stack_frame {
    const char *function, *file;
    uint32_t line;
    const char *module_class; /* of the nn.Module whose `forward` this is */

    /* Of native code alone. */
    const char *binary;   /* the program or library */
    const char *build_id; /* in hexadecimal */
    uint64_t offset;      /* an address inside the instruction, as the binary's own file has it */
} kt_stack_frame;

/* The file of a function in C that Python called, which only imported traces show. */
#define KT_BUILT_IN_FILE "<built-in>"

/* A stack frame as it is kept: strings, and no padding. */
typedef struct kt_stored_frame {
    uint32_t function, file, module_class, binary, build_id, line;
    uint64_t offset;
} kt_stored_frame;

typedef struct kt_stack_node {
    uint32_t parent; /* the caller's stack */
    uint32_t frame;
} kt_stack_node;

/* These give KT_NONE when memory runs out, or when they are given it. Frames are numbered from 1. */
uint32_t kt_add_stack_frame(kt_tables *tables, const kt_stack_frame *frame);
uint32_t kt_add_stack(kt_tables *tables, uint32_t parent, uint32_t frame);

/* For a frame or a stack that is not 0. */
static inline const kt_stored_frame *kt_stored_frame_at(const kt_tables *tables, uint32_t frame)
{
    return (const void *)kt_interner_get(&tables->frames, frame).bytes;
}

kt_stack_frame kt_stack_frame_at(const kt_tables *tables, uint32_t frame);

static inline kt_stack_node kt_stack_node_at(const kt_tables *tables, uint32_t stack)
{
    return *(const kt_stack_node *)(const void *)kt_interner_get(&tables->stacks, stack).bytes;
}

/* The path as a frame keeps it, with "~" for the home folder. Either may be null. */
const char *kt_without_home(const char *path, const char *home, char room[KT_PATH_SIZE]);

#define KT_BUILD_ID_SIZE 129

/* A longer one is cut. */
void kt_format_build_id(const unsigned char *bytes, size_t size, char text[KT_BUILD_ID_SIZE]);

#endif
