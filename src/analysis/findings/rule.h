/* What rules are written with. A rule looks at one device, knows no GPU API, and has a row in findings.c.
 * docs/findings.md gives each one's formula and blind spots. */
#ifndef KT_ANALYSIS_FINDINGS_RULE_H
#define KT_ANALYSIS_FINDINGS_RULE_H

#include "analysis/draft.h"
#include "analysis/summary/efficiency.h"
#include "base/text.h"

/* Shares of the steady state: a finding below the first is left out, and one below the second follows gpu_bound. */
#define KT_WORTH_LISTING 0.02
#define KT_WORTH_SHOWING 0.05

typedef struct kt_inquiry {
    kt_draft *draft;
    const kt_device_draft *device; /* null when a rule is asked about what belongs to no device */
    const kt_breakdown *steady;
    const char *id;
    int64_t unclaimed_ns;  /* of the steady state */
    size_t first_finding;  /* of this device, in draft->findings */
    const char *framework; /* that the program is written in, or null */
    bool is_copy_idle_claimed;
} kt_inquiry;

typedef void kt_rule(kt_inquiry *inquiry);

kt_rule kt_find_allocation, kt_find_compilation, kt_find_compute_bound, kt_find_exposed_communication,
    kt_find_exposed_copy, kt_find_gpu_bound, kt_find_host_bound, kt_find_launch_bound, kt_find_leak,
    kt_find_low_occupancy, kt_find_memory_bound, kt_find_memory_pressure, kt_find_pageable_copy, kt_find_present_bound,
    kt_find_small_grid, kt_find_spikes, kt_find_sync_stall;

/* Opens a finding, which is valid until the next is opened. Null if the time is not worth listing. */
kt_finding *kt_claim(kt_inquiry *inquiry, int64_t recoverable_ns);

/* Opens one whatever its time, which may be KT_ABSENT. */
kt_finding *kt_open_finding(kt_inquiry *inquiry, int64_t recoverable_ns) __attribute__((returns_nonnull));

/* Evidence. What is absent is passed over. */
void kt_cite_integer(kt_finding *finding, const char *key, kt_unit unit, int64_t value);
void kt_cite_real(kt_finding *finding, const char *key, kt_unit unit, double value);
void kt_cite_text(kt_finding *finding, const char *key, const char *text);

/* "<what>; <fix> should save about 39 ms of 91 ms." */
void kt_sum_up(kt_inquiry *inquiry, kt_finding *finding, const char *what, const char *fix);

/* "47%", and never 0% or 100% for what is not quite. */
kt_quantity kt_percent(double share);

/* "1 wait" or "1,200 waits". */
const char *kt_counted(kt_inquiry *inquiry, int64_t count, const char *one, const char *many);

/* Idle time */

/* The idle time of a cause that fixing it would remove. */
int64_t kt_idle_to_claim(const kt_inquiry *inquiry, kt_cause cause);

/* What the slow frames add beyond that; KT_ABSENT if nothing is left. */
int64_t kt_excess_to_claim(const kt_inquiry *inquiry);

/* Cites the cause's time and the code most to blame, and returns where that is, such as " in aten::item". */
const char *kt_cite_blame(kt_inquiry *inquiry, kt_finding *finding, kt_cause cause);

/* Busy time */

/* The steady work that a rule picks out and no other has claimed. */
typedef struct kt_suspects {
    int64_t count, total_ns;
    int64_t exposed_ns; /* when no other work was running */
    double ideal_ns;    /* what the rule expects it to take once it is fixed */
    double bytes;
    uint32_t worst; /* the place of the one that stands to gain the most */
} kt_suspects;

/* What the work would take once fixed, in nanoseconds; NaN for work that the rule is not about. */
typedef double kt_estimate(kt_inquiry *inquiry, uint32_t place, const void *context);

/* Claims the work that gets an estimate. */
kt_suspects kt_round_up(kt_inquiry *inquiry, kt_estimate *estimate, const void *context);

/* Names the worst suspect as responsible, with its shape, and returns its name. */
const char *kt_cite_suspects(kt_inquiry *inquiry, kt_finding *finding, const kt_suspects *suspects);

/* Whether work gives up occupancy on purpose, to keep tiles in registers and shared memory. */
bool kt_is_tiled(kt_inquiry *inquiry, uint32_t place);

/* The share of a multiprocessor's threads that it needs to hide its latencies. */
#define KT_ENOUGH_OCCUPANCY 0.25

/* No kernel takes less, however wide it is. */
#define KT_SHORTEST_KERNEL_NS 5000.0

/* An operation or a GPU scope that runs near a ceiling. */
typedef struct kt_ceiling_case {
    const char *name; /* null if there is none */
    const kt_efficiency *efficiency;
    int64_t time_ns;
    kt_range example;
} kt_ceiling_case;

/* The one with the most time, of those near the ceiling of this bound. */
kt_ceiling_case kt_nearest_ceiling(const kt_inquiry *inquiry, kt_bound bound);
kt_finding *kt_open_ceiling_finding(kt_inquiry *inquiry, const kt_ceiling_case *found);

/* Advice */

typedef enum kt_topic {
    KT_ADVICE_BATCH,
    KT_ADVICE_AVOID_WAITS,
    KT_ADVICE_PIN,
    KT_ADVICE_OVERLAP_COPIES,
    KT_ADVICE_POOL,
    KT_ADVICE_PRECOMPILE,
    KT_ADVICE_FUSE,
    KT_ADVICE_ANNOTATE,
    KT_ADVICE_LIMIT_REGISTERS,
    KT_ADVICE_UNLOCK_PRESENT,
    KT_ADVICE_OVERLAP_COLLECTIVES,
    KT_TOPIC_COUNT
} kt_topic;

const char *kt_framework_of(const kt_analysis *analysis);

/* A sentence or two in the terms of the device's API, or of the framework on top of it. */
const char *kt_advice(const kt_inquiry *inquiry, kt_topic topic);

/* By a finding's share of the steady state. */
kt_severity kt_severity_of(double share);

/* For qsort: the order in which findings are shown. */
int kt_by_importance(const void *a, const void *b);

#endif
