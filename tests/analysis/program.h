/* A simulated program: a host clock, and a queue that runs what is launched in order. Running a workload with and
 * without a fault gives the true saving, which the analysis has to predict from the faulty run alone. */
#ifndef KT_TESTS_ANALYSIS_PROGRAM_H
#define KT_TESTS_ANALYSIS_PROGRAM_H

#include "analysis/analysis.h"
#include "support/test.h"

#define US KT_MICROSECOND
#define MS KT_MILLISECOND

#define CALL_NS (5 * US)    /* a launch call; its work can start as it returns */
#define BETWEEN_NS (1 * US) /* from one queued operation to the next */
#define WAKE_NS (5 * US)    /* from the end of the work to the return of a wait */

#define NO_FIELDS ((kt_fields){0})

typedef struct program {
    kt_trace *trace;
    kt_analysis *analysis;
    uint32_t process, device;
    uint32_t thread, queue, counters; /* tracks */
    int64_t now_ns, gpu_free_ns, frame_start_ns;
    uint64_t launches;
} program;

/* The device has 100 multiprocessors of 2,048 threads, and 1 GiB. */
program start_program(const char *api);
program start_program_with(const kt_allocator *allocator, const char *api);
void end_program(program *program);

uint32_t add_thread(program *program, uint64_t id, const char *name);
uint32_t add_queue(program *program, uint64_t id);

/* Any event; `end` is the value of a mark that has one. It can be changed until the next is added. */
kt_event *put(program *program, uint32_t track, kt_event_kind kind, const char *name, int64_t start_ns, int64_t end,
              kt_fields fields);
void put_counter(program *program, const char *name, int64_t time_ns, double value, kt_fields fields);

/* These move the host clock on. */
void call(program *program, kt_event_kind kind, const char *name, int64_t length_ns);
void launch(program *program, const char *name, int64_t length_ns);
void launch_as(program *program, kt_event_kind kind, const char *name, int64_t length_ns, kt_fields fields);
void copy(program *program, const char *direction, int64_t bytes, bool is_pageable, int64_t length_ns);
void wait_in(program *program, kt_event_kind kind, const char *name);
void wait_for_gpu(program *program);

/* Both end now. */
void end_scope(program *program, kt_event_kind kind, const char *name, int64_t start_ns);
void end_frame(program *program, const char *series);

/* Finishes the trace the first time. Valid until the next call. */
const kt_analysis *analyse(program *program);
const kt_analysis *analyse_with(program *program, kt_analysis_options options);

/* Null if there is none. */
const kt_finding *finding_named(const kt_analysis *analysis, const char *id);

/* These fail the test if there is none. */
const kt_evidence *evidence_named(const kt_finding *finding, const char *key);
const kt_scope_node *node_named(const kt_analysis *analysis, const char *name);
const kt_operation_summary *row_named(const kt_analysis *analysis, const char *name);

bool has_note(const kt_analysis *analysis, const char *part);

#endif
