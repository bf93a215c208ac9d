/* The last stage of an analysis: what to change, and what each change would save. It has two halves, so that a long
 * trace can be diagnosed a part at a time: the rules search each part, and report on all the parts together. */
#ifndef KT_ANALYSIS_FINDINGS_DIAGNOSIS_H
#define KT_ANALYSIS_FINDINGS_DIAGNOSIS_H

#include "analysis/analysis.h"
#include "analysis/graph/replay.h"
#include "analysis/graph/running_code.h"

/* A new rule is a file that defines kt_<id>_rule, and a row here. They search in this order, and work that one
 * replaces is left alone by those after it. */
#define KT_RULES(X)          \
    X(present_bound)         \
    X(compilation)           \
    X(allocation)            \
    X(blocking_upload)       \
    X(sync_stall)            \
    X(host_bound)            \
    X(launch_bound)          \
    X(page_faults)           \
    X(pageable_copy)         \
    X(exposed_copy)          \
    X(exposed_communication) \
    X(unfused_attention)     \
    X(layout_conversion)     \
    X(misaligned_matmul)     \
    X(unfused_elementwise)   \
    X(slow_precision)        \
    X(small_grid)            \
    X(low_occupancy)         \
    X(spikes)                \
    X(gpu_bound)             \
    X(memory_bound)          \
    X(compute_bound)         \
    X(out_of_memory)         \
    X(fragmentation)         \
    X(leak)                  \
    X(memory_pressure)

enum {
#define KT_RULE_NUMBER(id) KT_RULE_##id,
    KT_RULES(KT_RULE_NUMBER)
#undef KT_RULE_NUMBER
    KT_RULE_COUNT
};

/* A bit for each rule. */
typedef uint64_t kt_rule_set;

/* The code or the work that part of a fault falls to. */
typedef struct kt_culprit {
    const char *scope, *call, *operation; /* each may be null */
    uint32_t line;                        /* of a call that holds the host up: see origins.h */
    bool is_read_back;
    int64_t count;   /* of the calls, gaps or operations that the fix is about */
    int64_t time_ns; /* the idle time that it caused, or the work that the fix takes away */
    kt_device_set devices;

    /* Its longest instance. */
    int64_t longest_ns;
    kt_range example;
    uint32_t device;
    const char *before, *after; /* the work on each side of a gap, or null */
} kt_culprit;

typedef enum kt_site_kind {
    KT_SITE_LINE,
    KT_SITE_BACKWARD, /* a line that only waits for the backward pass */
    KT_SITE_UNSEEN,   /* host code that is known only to lie between two lines */
    KT_SITE_LIBRARY,  /* with no line of the user's, or no stack */
    KT_SITE_KIND_COUNT
} kt_site_kind;

/* The place in the program that part of a fault falls to. Each number is 0 if there is none. */
typedef struct kt_site {
    kt_site_kind kind;
    uint32_t line, next_line; /* as in kt_origin; unseen code has both */
    uint32_t stack;           /* a typical one */
    uint32_t inner;           /* the deepest part of that, below the line, that has most of the weight */
    uint32_t state;           /* a string: that of most of its samples */
    int64_t weight_ns;
    kt_device_set devices; /* empty if its evidence does not tell them */
} kt_site;

#define KT_MOST_SITES 8

typedef struct kt_sites {
    kt_site items[KT_MOST_SITES]; /* heaviest first */
    size_t count;
    int64_t weights_ns[KT_SITE_KIND_COUNT]; /* of all that there were */
} kt_sites;

#define KT_MOST_CULPRITS 8
#define KT_MOST_EVIDENCE 24

/* What one rule found. */
typedef struct kt_candidate {
    bool is_found;
    int64_t saving_ns;      /* with this fix alone */
    int64_t weight_ns;      /* of two parts, the weightier gives the texts and the evidence that is not a total */
    int64_t count, time_ns; /* of all the culprits */
    kt_device_set devices;  /* likewise */
    kt_culprit culprits[KT_MOST_CULPRITS]; /* largest first */
    size_t culprit_count;
    kt_sites sites;
    kt_evidence evidence[KT_MOST_EVIDENCE];
    size_t evidence_count;
    uint32_t totals;              /* a bit for each piece of evidence that adds up over the parts */
    const char *summary, *advice; /* for a rule whose words need no totals; else null */
} kt_candidate;

/* What some fixes together save in one part. */
typedef struct kt_quote {
    uint32_t part;
    kt_rule_set fixes;
    int64_t saving_ns;
} kt_quote;

/* All zeros is the diagnosis of nothing. */
typedef struct kt_diagnosis {
    uint32_t part_count;
    int64_t measured_ns, replayed_ns; /* the steady state of all the devices, and its unchanged replay */
    int64_t usual_frame_ns, slow_excess_ns;
    bool has_inferred_edges;
    const char *framework; /* that the program's kernels come from, or null */
    kt_critical_path critical_path;
    kt_preview preview; /* made as the first part is merged */
    kt_candidate candidates[KT_RULE_COUNT];
    KT_ARRAY(kt_quote) quotes; /* in order of part */

    /* Of a single part, and as lasting as its workspace. Null with no steady state. */
    kt_replay *replay;
    const kt_change *changes; /* for each rule */
    kt_rule_set planned;
} kt_diagnosis;

const kt_diagnosis *kt_make_diagnosis(kt_workspace *workspace, const kt_summary *summary, const kt_graph *graph,
                                      const kt_idle *idle, kt_code_finder *code);

/* Adds a part to the whole, which lives in the workspace and keeps nothing of the part's. */
void kt_merge_diagnosis(kt_workspace *workspace, kt_diagnosis *whole, const kt_diagnosis *part);

/* Gives an analysis that has everything else its findings, plan, critical path, replay error and verdict. */
void kt_conclude(kt_workspace *workspace, const kt_diagnosis *diagnosis, kt_analysis *analysis);

/* Shares of the steady state: a finding below the first is left out, and one below the second follows gpu_bound. */
#define KT_WORTH_LISTING 0.02
#define KT_WORTH_SHOWING 0.05

/* By a finding's share of the steady state. */
kt_severity kt_severity_of(double share);

/* For qsort: the order in which findings are shown. */
int kt_by_importance(const void *a, const void *b);

#endif
