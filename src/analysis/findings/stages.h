/* What the files that run the rules share. */
#ifndef KT_ANALYSIS_FINDINGS_STAGES_H
#define KT_ANALYSIS_FINDINGS_STAGES_H

#include "analysis/findings/rule.h"

/* A culprit or a site with this share of a fault stands for it. */
#define KT_MOST_OF_IT 0.75

typedef struct kt_rule_row {
    const char *id;
    const kt_rule *rule;
} kt_rule_row;

extern const kt_rule_row kt_rules[KT_RULE_COUNT];

static inline kt_rule_set kt_only(size_t rule)
{
    return (kt_rule_set)1 << rule;
}

/* hitches.c: the value of kt_search.hitch_ns. */
const int64_t *kt_measure_hitches(const kt_search *search);

/* For each frame, whether it is a slow step that is slow because it has more work than a usual one. */
const bool *kt_find_larger_steps(const kt_search *search);

/* The part of a charge that is no hitch. */
double kt_usual_share(const kt_search *search, const kt_charge *charge);

/* The whole, steady frame that a node with some length belongs to, or null. The hints begin as zeros. */
const kt_frame_record *kt_frame_of_node(const kt_search *search, const kt_node *node, size_t hints[2]);

/* sites.c: gives the candidate in hand its sites. The trace must have stacks. */
void kt_find_sites(kt_search *search, const kt_rule *rule);
void kt_merge_sites(kt_sites *whole, const kt_sites *part);

/* The one that a finding points to, and its share of the fault. Null if there is none. */
const kt_site *kt_choose_site(const kt_sites *sites, double *share);

/* places.c: gives a finding the source and the stack of the review's site, and puts the line before its summary. */
void kt_place_finding(kt_review *review, kt_finding *finding);

/* culprits.c: gives the candidate in hand its culprits and their totals. */
void kt_find_culprits(kt_search *search, const kt_rule *rule);
void kt_merge_culprits(kt_workspace *workspace, kt_candidate *whole, const kt_candidate *part);

/* plan.c: the fixes to make, in order, each with what it saves together with those before it. */
typedef int64_t kt_pricer(void *context, kt_rule_set fixes);

typedef struct kt_plan {
    size_t rules[KT_RULE_COUNT];
    int64_t savings_ns[KT_RULE_COUNT];
    size_t count;
} kt_plan;

kt_plan kt_make_plan(kt_rule_set offered, int64_t measured_ns, kt_pricer *price, void *context);

/* preview.c: of a part that has a replay. */
kt_preview kt_make_preview(kt_workspace *workspace, const kt_diagnosis *diagnosis);

/* verdict.c */
const char *kt_write_verdict(kt_workspace *workspace, const kt_analysis *analysis);

/* Null stays null. */
static inline const char *kt_keep_text(kt_workspace *workspace, const char *text)
{
    return text ? kt_keep_copy(workspace, text, strlen(text) + 1, 1) : NULL;
}

#endif
