/* A row of the table of collectives, for one rank's summary and for a job's. */
#ifndef KT_ANALYSIS_SUMMARY_BANDWIDTH_H
#define KT_ANALYSIS_SUMMARY_BANDWIDTH_H

#include "analysis/results.h"

/* The row of one KT_EVENT_COMMUNICATION, without its rates. Its name is a constant, or the tables' text. */
kt_collective_summary kt_describe_collective(const kt_tables *tables, const kt_event *event);

/* Of its name, size and ranks. */
uint64_t kt_collective_key(const kt_collective_summary *row);

/* Works out the wait and the rates from the mean time and the transfer's. */
void kt_rate_collective(kt_collective_summary *row);

/* For qsort. */
int kt_longest_collective_first(const void *a, const void *b);

#endif
