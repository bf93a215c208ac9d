/* The times of one enqueued command, from its own event. Markers will not do: some drivers stamp them as they enter
 * the pipeline (https://github.com/intel/llvm/pull/22641), and an out-of-order queue runs past them. */
#ifndef KT_BACKEND_OPENCL_COMMAND_H
#define KT_BACKEND_OPENCL_COMMAND_H

#include "backend/opencl/driver.h"
#include "core/gpu_clock.h"

typedef struct kt_cl_command {
    cl_event event;
    int64_t before_ns, after_ns; /* host times around its enqueue; after_ns is 0 if they were not taken */
    bool is_blocking;            /* it had ended by after_ns */
} kt_cl_command;

/* In the device's nanoseconds. */
typedef struct kt_cl_times {
    kt_timing timing;
    const char *reason; /* why it is not valid; a string constant */
    uint64_t start, end;
} kt_cl_times;

/* True once it has run or failed. Never waits. */
bool kt_cl_has_finished(const kt_cl_driver *driver, cl_event event);

/* Of a command that has finished. */
kt_cl_times kt_cl_read_times(const kt_cl_driver *driver, cl_event event);

typedef struct kt_cl_calibrator {
    int64_t resolution_ns; /* of the device's timer */
    int64_t calibrated_ns;
} kt_cl_calibrator;

/* A command is stamped as queued during its enqueue call, which ties the device's clock to the host's on every driver,
 * as clGetDeviceAndHostTimer does not. Without that stamp the clock is estimated. True if this valid command gave the
 * clock a new calibration. */
bool kt_cl_calibrate(kt_gpu_clock *clock, kt_cl_calibrator *calibrator, const kt_cl_driver *driver,
                     const kt_cl_command *command, const kt_cl_times *times, int64_t now_ns);

#endif
