/* The stretches of a summarised timeline that keep every event: the findings' examples and the slowest frames. */
#ifndef KT_REPORT_HTML_FOCUS_H
#define KT_REPORT_HTML_FOCUS_H

#include "analysis/analysis.h"

#define KT_FOCUS_FINDINGS 10
#define KT_FOCUS_FRAMES 5

typedef struct kt_focus {
    kt_range items[KT_FOCUS_FINDINGS + KT_FOCUS_FRAMES + 1]; /* in order, and apart */
    size_t count;
} kt_focus;

/* The findings' examples, the slowest frames and the preview, in order of start. These may overlap. */
kt_focus kt_points_of_interest(const kt_analysis *analysis);

/* About `event_limit` events at most start inside the stretches; one that would have more keeps its beginning. */
kt_focus kt_choose_focus(const kt_analysis *analysis, size_t event_limit);

#endif
