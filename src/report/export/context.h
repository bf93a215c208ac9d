/* Where in the program each event lies: the columns that let a table of events be grouped with no join. GPU work has
 * the context of its launch. */
#ifndef KT_REPORT_EXPORT_CONTEXT_H
#define KT_REPORT_EXPORT_CONTEXT_H

#include "analysis/model/model.h"
#include "report/export/step_index.h"

/* Each is the innermost that the event is or is in; KT_ABSENT, null or 0 if there is none. The texts last as long as
 * the trace. */
typedef struct kt_context {
    int64_t step;
    const char *scope, *operator_name, *module;
    uint32_t line; /* the user's: see kt_line_of */
    uint32_t stack;
} kt_context;

/* All zeros is a closed one. It must not move. */
typedef struct kt_context_finder {
    kt_step_index steps;
    kt_workspace workspace;

    /* Of the shard in hand. */
    const kt_model *model;
    struct kt_enclosure *enclosures; /* for each host event */
    bool has_links;
} kt_context_finder;

/* Close it whether or not this fails. */
kt_status kt_context_finder_open(kt_context_finder *finder, const kt_source *source);
void kt_context_finder_close(kt_context_finder *finder);

/* Turns to a shard, whose events kt_context_of then takes. */
kt_status kt_context_finder_enter(kt_context_finder *finder, const kt_trace *shard);
kt_context kt_context_of(const kt_context_finder *finder, const kt_event *event);

#endif
