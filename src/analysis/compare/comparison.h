/* Whether one set of runs is slower than another, by how much, and where. docs/comparing.md has the method. */
#ifndef KT_ANALYSIS_COMPARE_COMPARISON_H
#define KT_ANALYSIS_COMPARE_COMPARISON_H

#include "analysis/compare/run.h"

typedef enum kt_side {
    KT_BASE,
    KT_NEWER,
    KT_SIDE_COUNT,
} kt_side;

typedef KT_ARRAY(kt_run) kt_runs;

typedef struct kt_comparison_options {
    double threshold; /* a share: smaller changes do not count */
    kt_metric gate;
    const char *filter; /* a glob: the operations and scopes with such a name are listed, and gate in place of time */
    bool allows_different_devices;
    size_t lost_run_count; /* runs that could not be read */
} kt_comparison_options;

typedef enum kt_verdict {
    KT_VERDICT_UNCLEAR,
    KT_VERDICT_SAME,
    KT_VERDICT_FASTER, /* or fewer, or smaller */
    KT_VERDICT_SLOWER,
    KT_VERDICT_APPEARED,
    KT_VERDICT_VANISHED,
} kt_verdict;

const char *kt_verdict_name(kt_verdict verdict);

/* Values are in the metric's unit, for each frame or for the run. NaN is absent. */
typedef struct kt_change {
    double base, newer;
    double low, high;  /* the interval of newer - base */
    double detectable; /* the share that would have been called slower four times in five */
    kt_verdict verdict;
} kt_change;

typedef struct kt_compared {
    const kt_measure *measures[KT_SIDE_COUNT]; /* null on a side that lacks it; the names differ if matched by place */
    kt_change change;
} kt_compared;

typedef KT_ARRAY(kt_compared) kt_compared_rows;

typedef enum kt_gate_result {
    KT_GATE_PASSED,
    KT_GATE_UNCLEAR,
    KT_GATE_FAILED,
    KT_GATE_NOTHING, /* the sides cannot be compared, or what was to be compared has vanished */
} kt_gate_result;

/* It points into the runs. */
typedef struct kt_comparison {
    kt_comparison_options options;
    size_t run_counts[KT_SIDE_COUNT], frame_counts[KT_SIDE_COUNT];
    const char *noun, *series; /* of the base's frames; null if whole runs are compared */
    bool is_of_studies;

    kt_gate_result result;
    const char *problem; /* why the result is KT_GATE_NOTHING */
    bool is_doubtful;    /* unclear: --strict does not pass it */
    kt_change gate;      /* the metric, or with a filter the sum of what it names */
    kt_change metrics[KT_METRIC_COUNT];
    double parts[KT_SIDE_COUNT][KT_PART_COUNT]; /* of the time */
    /* Operations and scopes; or operators, with a filter that names nothing else. */
    kt_compared_rows rows;      /* most time lost or gained first */
    kt_compared_rows operators; /* likewise; the same work again, so they decide nothing */
    KT_ARRAY(const char *) warnings;
    kt_arena arena;
} kt_comparison;

kt_status kt_compare(const kt_runs sides[KT_SIDE_COUNT], kt_comparison_options options, kt_comparison *comparison);
void kt_comparison_free(kt_comparison *comparison);

/* A part's key, such as "compute" or "sync", and by how much it grew. */
const char *kt_part_name(size_t part);
bool kt_is_idle_part(size_t part);
double kt_part_moved(const kt_comparison *comparison, size_t part);

/* The part that moved most in the direction of the whole; KT_PART_COUNT if none did. */
size_t kt_leading_part(const kt_comparison *comparison);

/* Whether each row can fail the gate, and not only the whole. */
static inline bool kt_gates_on_rows(const kt_comparison *comparison)
{
    return comparison->options.gate == KT_METRIC_TIME && (comparison->options.filter || comparison->is_of_studies);
}

/* The three tables that the rows go into. */
typedef enum kt_compared_table {
    KT_COMPARED_OPERATORS,
    KT_COMPARED_OPERATIONS,
    KT_COMPARED_SCOPES,
} kt_compared_table;

static inline kt_compared_table kt_table_of(const kt_measure *measure)
{
    if (measure->kind == KT_EVENT_OPERATOR)
        return KT_COMPARED_OPERATORS;
    return kt_is_operation(measure->kind) ? KT_COMPARED_OPERATIONS : KT_COMPARED_SCOPES;
}

/* The list that has a table's rows, among others. */
static inline const kt_compared_rows *kt_rows_of(const kt_comparison *comparison, kt_compared_table table)
{
    return table == KT_COMPARED_OPERATORS && comparison->operators.count ? &comparison->operators : &comparison->rows;
}

/* The side of a row to name it by. */
static inline const kt_measure *kt_compared_measure(const kt_compared *row)
{
    return row->measures[row->measures[KT_NEWER] ? KT_NEWER : KT_BASE];
}

#endif
