/* Who asked for an allocation. */
#ifndef KT_ANALYSIS_SUMMARY_HOLDERS_H
#define KT_ANALYSIS_SUMMARY_HOLDERS_H

#include "analysis/model/model.h"
#include "base/hash.h"

/* Numbers in the tables, so the same in every shard; 0 for what is not known. */
typedef struct kt_requester {
    uint32_t line;    /* a frame, as in kt_origin */
    uint32_t module;  /* a string: the class of the innermost nn.Module */
    uint32_t scope;   /* a string: the outermost operator, or else the innermost scope */
    bool is_backward; /* the line only waits for the backward pass */
    uint32_t stack;
} kt_requester;

/* Of all but the stack, of which one requester may have many. */
static inline uint64_t kt_requester_key(kt_requester requester)
{
    uint64_t place = kt_hash_mix(0, (uint64_t)requester.line << 1 | requester.is_backward);
    return kt_hash_mix(place, (uint64_t)requester.module << 32 | requester.scope);
}

/* Of an allocation's mark. `hint` starts as 0, and makes a series of calls in order of time fast. */
kt_requester kt_requester_of(const kt_model *model, const kt_event *mark, size_t *hint);

/* Its text, with the allocations' own tag, which may be "". It has no bytes yet. */
kt_holder kt_describe_holder(kt_workspace *workspace, const kt_tables *tables, kt_requester requester, const char *tag);

#endif
