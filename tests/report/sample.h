/* A renderer's trace with something for every section of a report, and times that are easy to check. */
#ifndef KT_TESTS_REPORT_SAMPLE_H
#define KT_TESTS_REPORT_SAMPLE_H

#include "trace/trace.h"

/* Each of 60 frames takes 10 ms, of which a scope with the given name takes 4 ms of host time while the GPU idles.
 * Then the GPU runs "blur" for 3 ms, moving 1.5 GB, and "shade" for 2 ms, each in a GPU scope under "frame",
 * and a pass of 0.1 ms, all in one command buffer.
 * Frame 40 also compiles a pipeline for 25 ms. The device's peaks are 1 TB/s and 5 TFLOP/s.
 * The name is also that of an operation, a queue, a counter, a tag, a key, a note, the device and the command. */
kt_trace *sample_trace(const char *name);

#endif
