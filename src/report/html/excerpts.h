/* The parts of a long trace that the page's timeline shows. */
#ifndef KT_REPORT_HTML_EXCERPTS_H
#define KT_REPORT_HTML_EXCERPTS_H

#include "report/html/focus.h"

typedef struct kt_excerpts {
    kt_focus stretches;
    kt_trace trace; /* the events that touch them; all else is borrowed from the source */
} kt_excerpts;

/* Reads about `event_limit` events of the analysis's long source, around its findings' examples and its slowest frames.
 * Free the trace's events whether or not this fails. */
kt_status kt_read_excerpts(const kt_analysis *analysis, size_t event_limit, kt_excerpts *excerpts);

#endif
