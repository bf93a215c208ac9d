/* What a user can ask of an analysis. */
#ifndef KT_ANALYSIS_OPTIONS_H
#define KT_ANALYSIS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros is the default. */
typedef struct kt_analysis_options {
    int64_t from_ns, to_ns; /* counted from the trace's start; a to_ns of 0 is its end */
    const char *within;     /* a glob: only the time of the scopes, or operators, with such a name */
    const char *filter;     /* a glob: lists only such operations and scopes. Busy and idle still count all work */
    const char *step; /* a glob: a step begins at each mark, scope, operator, call or operation with such a name */
    bool has_frame;
    uint64_t frame;                                           /* the index of one to account for in full */
    int64_t budget_ns;                                        /* frames longer than this are counted */
    double peak_bytes_per_second, peak_operations_per_second; /* stated by the user, in place of the devices' own */
    const struct kt_step_series *step_series;   /* of a long trace: the only one to follow, unless there are marks */
    const struct kt_pause_policy *pause_policy; /* of a long trace; null leaves no pause out */
} kt_analysis_options;

/* Whether the text matches a pattern of `*`, `?` and literal bytes, where a backslash makes the next one literal. */
bool kt_glob_matches(const char *pattern, const char *text);

/* The same, but a name also matches itself, whatever it holds. */
bool kt_is_named(const char *pattern, const char *name);

#endif
