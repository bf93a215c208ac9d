/* What rules are written with. A rule knows no GPU API and computes no saving: it searches the graph for a fault, and
 * edits the nodes that the fix would change. docs/findings.md gives each one's change and blind spots. */
#ifndef KT_ANALYSIS_FINDINGS_RULE_H
#define KT_ANALYSIS_FINDINGS_RULE_H

#include "analysis/findings/diagnosis.h"
#include "analysis/model/names.h"
#include "analysis/summary/efficiency.h"
#include "base/text.h"

/* Searching one part of a trace */

/* A call or a piece of work that the fix is about. */
typedef struct kt_instance {
    uint32_t place;
    bool is_kept;    /* a call that the fix leaves, which counts only beside others of its name that go */
    int64_t gain_ns; /* of work: what the fix takes off its queue */
} kt_instance;

typedef struct kt_search {
    kt_workspace *workspace;
    const kt_trace *trace;
    const kt_model *model;
    const kt_timeline *timeline;
    const kt_summary *summary;
    const kt_graph *graph;
    const kt_idle *idle;
    const kt_replay *replay;
    const kt_critical_path *critical_path;
    kt_code_finder *code; /* null if the trace has no stacks */

    kt_places host_nodes[KT_CAUSE_COUNT]; /* the steady ones, by their own cause */
    kt_places work;                       /* the places of the steady work that holds no other */
    const int64_t *hitch_ns; /* for each node, its time beyond that in a usual frame; null with no slow one */

    struct kt_kernel_survey *survey; /* see kernel_rule.h */
    bool *is_replaced;               /* for each GPU event, whether the fix of an earlier rule does away with it */

    /* What the rule in hand fills in. */
    kt_change *change;
    kt_change at_best, at_worst; /* the same, if the rule estimates times and gives a range */
    KT_ARRAY(kt_instance) calls, operations;
    kt_candidate *candidate;
} kt_search;

static inline const kt_node *kt_node_at(const kt_search *search, uint32_t number)
{
    return &search->graph->nodes.items[number];
}

static inline bool kt_is_upload_node(const kt_search *search, const kt_node *node)
{
    return kt_is_on_host(node) && node->cause == KT_CAUSE_COPY && node->role != KT_ROLE_CODE &&
           kt_is_upload_call(search->model, &search->trace->host.items[node->event]);
}

/* Takes a node's time away, and lets it wait for no work. */
void kt_remove_node(kt_search *search, uint32_t node);

/* Removes every steady node of a cause, and counts their calls. */
void kt_remove_cause(kt_search *search, kt_cause cause);

/* Edits of the work at a place, which may lie inside a node. */
void kt_shorten_work(kt_search *search, uint32_t place, double fixed_ns);
void kt_move_work_aside(kt_search *search, uint32_t place);

/* Makes the calls that launched the rule's operations return at once, and drops the waits straight after them. */
void kt_stop_blocking(kt_search *search, bool (*is_freed)(const kt_search *search, const kt_event *copy));

/* How much of the work at a place was the compiling of its own program, which a software device times with it. */
int64_t kt_compiling_in_work_ns(const kt_search *search, uint32_t place);

/* The place of the rule's operation that gains most. It must have one. */
uint32_t kt_worst_operation(const kt_search *search);

/* The steady idle time of a cause, on all the devices. */
int64_t kt_idle_of(const kt_search *search, kt_cause cause);

static inline const kt_shape *kt_shape_at(const kt_search *search, uint32_t place)
{
    const kt_event *event = &search->trace->gpu.items[place];
    return kt_shape_of(search->summary, kt_device_of(search->timeline, event), event);
}

static inline double kt_limit_at(const kt_search *search, uint32_t place, kt_key key)
{
    return kt_device_limit(search->timeline, kt_device_of(search->timeline, &search->trace->gpu.items[place]), key);
}

/* Whether work gives up occupancy on purpose, to keep tiles in registers and shared memory. */
bool kt_is_tiled(const kt_search *search, uint32_t place);

/* The share of a multiprocessor's threads that it needs to hide its latencies. */
#define KT_ENOUGH_OCCUPANCY 0.25

/* No kernel takes less, however wide it is. */
#define KT_SHORTEST_KERNEL_NS 5000.0

/* For a finding with no time to recover: names what it is about, and gives it its weight. */
void kt_point_at(kt_search *search, const char *operation, uint32_t device, kt_range example, int64_t time_ns);

/* The efficiency of the operation or GPU scope with the most time, of those near the ceiling of this bound, which it
 * points at and cites. Null if there is none. */
const kt_efficiency *kt_point_at_ceiling(kt_search *search, kt_bound bound);

/* Evidence */

/* What is absent is passed over. */
void kt_cite_integer(kt_candidate *candidate, const char *key, kt_unit unit, int64_t value);
void kt_cite_real(kt_candidate *candidate, const char *key, kt_unit unit, double value);
void kt_cite_text(kt_candidate *candidate, const char *key, const char *text);

/* An amount that adds up over the parts of a trace. Citing it again adds to it. */
void kt_cite_total(kt_candidate *candidate, const char *key, kt_unit unit, int64_t value);

/* A number that has been cited; NaN if it has not. */
double kt_cited(const kt_candidate *candidate, const char *key);

/* Likewise a text; "" if it has not. */
const char *kt_cited_text(const kt_candidate *candidate, const char *key);

/* Reporting on the whole trace */

typedef struct kt_review {
    kt_workspace *workspace;
    const kt_analysis *analysis;
    const kt_diagnosis *diagnosis;
    KT_ARRAY(kt_finding) findings;

    /* Of the rule in hand. */
    const char *id;
    bool is_planned;
    kt_candidate *candidate;   /* a copy, which it may cite more in */
    const kt_culprit *culprit; /* the largest; empty if there is none */
    const kt_site *site;       /* where the finding points; one of no line if it points nowhere */
    double site_share;
    const kt_device_summary *device; /* that one's, or else the busiest; null if there are none */
} kt_review;

/* Null if the analysis has no devices. */
const kt_device_summary *kt_device_or_busiest(const kt_analysis *analysis, uint32_t wanted);

static inline bool kt_is_worth_listing(const kt_review *review)
{
    return kt_ratio(review->candidate->saving_ns, review->diagnosis->measured_ns) >= KT_WORTH_LISTING;
}

/* Adds a finding with the candidate's saving, culprit, line and evidence. The summary gets the line in front. It is
 * valid until the next is added. */
kt_finding *kt_add_finding(kt_review *review, const char *summary, const char *advice) __attribute__((returns_nonnull));

/* Likewise, with the summary "<what>; <fix> should save about 39 ms of 91 ms." */
kt_finding *kt_propose(kt_review *review, const char *what, const char *fix, const char *advice)
    __attribute__((returns_nonnull));

/* For a rule that searches nothing: has the findings that it adds from now on point at a stack. */
void kt_point_at_stack(kt_review *review, uint32_t stack);

/* out_of_memory.c: the last allocation that failed on a device, and what lay free then. All zeros if none did. */
typedef struct kt_refusal {
    int64_t time_ns, bytes, stranded_bytes;
    uint32_t stack;
} kt_refusal;

kt_refusal kt_last_refusal(const kt_analysis *analysis, uint32_t device);

/* Null if the device has none of that name. */
static inline const kt_counter_summary *kt_find_counter(const kt_analysis *analysis, uint32_t device, const char *name)
{
    KT_EACH(counter, &analysis->counters)
        if (counter->device == device && !strcmp(counter->name, name))
            return counter;
    return NULL;
}

/* "47%", and never 0% or 100% for what is not quite. */
kt_quantity kt_percent(double share);

/* "1 wait" or "1,200 waits". */
const char *kt_counted(kt_workspace *workspace, int64_t count, const char *one, const char *many);

/* The calls to blame, with a count that is of just those named: "1,200 read-backs in aten::item and 12 other waits". */
const char *kt_tell_calls(kt_review *review, const char *one, const char *many);

/* Whether the largest culprit is enough of the whole to stand for it. */
bool kt_is_mostly_culprit(const kt_review *review);

/* " in load", " (40% of that in load)", " between a and b", or "" for a culprit that is too small to name. */
const char *kt_tell_where(kt_review *review);

/* What the host's code was doing, as ", collecting garbage" or ", mostly in `read` (data.py:12)"; "" if not known. */
const char *kt_tell_activity(kt_review *review);

/* " between train.py:40 and train.py:44" for host code that nothing saw, and else "". kt_tell_where says it too. */
const char *kt_tell_sides(kt_review *review);

/* Advice */

typedef enum kt_topic {
    KT_ADVICE_BATCH,
    KT_ADVICE_AVOID_WAITS,
    KT_ADVICE_PIN,
    KT_ADVICE_OVERLAP_COPIES,
    KT_ADVICE_UPLOAD_EARLY,
    KT_ADVICE_STREAM_UPLOADS,
    KT_ADVICE_POOL,
    KT_ADVICE_PRECOMPILE,
    KT_ADVICE_FUSE,
    KT_ADVICE_FUSE_OPTIMIZER,
    KT_ADVICE_FUSE_ATTENTION,
    KT_ADVICE_USE_FP32,
    KT_ADVICE_USE_TF32,
    KT_ADVICE_USE_BF16,
    KT_ADVICE_USE_FP16,
    KT_ADVICE_PAD,
    KT_ADVICE_CHANNELS_LAST,
    KT_ADVICE_ANNOTATE,
    KT_ADVICE_LIMIT_REGISTERS,
    KT_ADVICE_UNLOCK_PRESENT,
    KT_ADVICE_OVERLAP_COLLECTIVES,
    KT_TOPIC_COUNT
} kt_topic;

/* By its kernels and operators; null if it is none that has advice of its own. */
const char *kt_framework_of(const kt_search *search);

static inline bool kt_is_written_in(const kt_review *review, const char *framework)
{
    return review->diagnosis->framework && !strcmp(review->diagnosis->framework, framework);
}

/* A sentence or two in the terms of the device's API, or of the framework on top of it. */
const char *kt_advice(const kt_review *review, kt_topic topic);

/* Rules */

typedef struct kt_rule {
    void (*search)(kt_search *search); /* may be null */
    void (*report)(kt_review *review);
    bool blames_idle_time; /* of `cause`, unless it has operations; else the culprits are those */
    kt_cause cause;
    bool blames_slow_frames; /* where it has no operations */
    bool always_reports;     /* else only where the saving is worth listing, alone or in the plan */
} kt_rule;

#define KT_RULE_DECLARATION(id) extern const kt_rule kt_##id##_rule;
KT_RULES(KT_RULE_DECLARATION)
#undef KT_RULE_DECLARATION

#endif
