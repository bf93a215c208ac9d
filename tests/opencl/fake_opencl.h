/* An OpenCL driver with scripted clocks and events. It can enqueue nothing, so kerntime cannot either. */
#ifndef KT_TESTS_OPENCL_FAKE_OPENCL_H
#define KT_TESTS_OPENCL_FAKE_OPENCL_H

#include <kerntime/opencl.h>
#include <stdatomic.h>

struct _cl_device_id {
    int unused;
};

struct _cl_command_queue {
    cl_device_id device;
    cl_command_queue_properties properties;
};

/* Set its times, then its status: the profiler's thread may be looking. */
struct _cl_event {
    atomic_int references, status;
    cl_ulong times[4]; /* queued, submitted, started, ended */
    cl_int profiling_error;
    bool leaves_output_untouched;
};

extern struct fake_opencl {
    _Atomic int64_t now_ns;
    double drift; /* of the device's clock against the host's */
    bool stamps_no_queued_time;
    bool is_intel;
    atomic_int live_events;
    struct _cl_device_id device;
} fake;

void fake_reset(void);
int64_t fake_now_ns(void *user);
kt_cl_function fake_function(const char *name);

/* An enqueue call that takes 2 µs. Its command is stamped as queued in the middle of it, and is to run from start_ns
 * to end_ns after that. Its status is CL_QUEUED, and it has one reference. */
cl_event fake_enqueue(int64_t start_ns, int64_t end_ns);
cl_int fake_release(cl_event event);

#endif
