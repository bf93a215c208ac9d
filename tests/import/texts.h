/* Traces from text, and questions about them. */
#ifndef KT_TESTS_IMPORT_TEXTS_H
#define KT_TESTS_IMPORT_TEXTS_H

#include "support/test.h"
#include "trace/trace.h"

#include <kerntime/import.h>

kt_status import_bytes(const void *bytes, size_t size, kt_trace **trace);

/* Single quotes in the text stand for double ones. The first fails the test if the import does. */
kt_trace *import_text(const char *text);
kt_status try_text(const char *text, kt_trace **trace);

/* The first with this name; fails the test if there is none. */
const kt_event *named(const kt_trace *trace, const kt_events *events, const char *name);

/* All of them, joined. Valid until the next call. */
const char *notes_of(const kt_trace *trace);
bool is_complete(const kt_trace *trace);
int64_t invalid_count(const kt_trace *trace);

#endif
