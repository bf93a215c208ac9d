/* Finds where a trace starts without unpacking most of it, so that a range counted from there can skip chunks. */
#ifndef KT_IMPORT_START_H
#define KT_IMPORT_START_H

#include "trace/decoder.h"
#include "trace/scanner.h"

typedef struct kt_start_search {
    int64_t start_ns;  /* KT_ABSENT once it cannot be told this way */
    int64_t latest_ns; /* the end of the last event of any kind */
    kt_trace *scratch;
    kt_decoder decoder;
    kt_map streams;
} kt_start_search;

void kt_start_search_begin(kt_start_search *search);

/* Anything but a .ktrace in a regular file ends the search. */
void kt_start_search_file(kt_start_search *search, const char *path);

/* What the start_ns of the finished trace will be, or KT_ABSENT. */
int64_t kt_start_search_end(kt_start_search *search);

#endif
