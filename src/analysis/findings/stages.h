/* What the files that run the rules share. */
#ifndef KT_ANALYSIS_FINDINGS_STAGES_H
#define KT_ANALYSIS_FINDINGS_STAGES_H

#include "analysis/findings/rule.h"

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

/* verdict.c */
const char *kt_write_verdict(kt_workspace *workspace, const kt_analysis *analysis);

/* Null stays null. */
static inline const char *kt_keep_text(kt_workspace *workspace, const char *text)
{
    return text ? kt_keep_copy(workspace, text, strlen(text) + 1, 1) : NULL;
}

#endif
