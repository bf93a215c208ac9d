/* An OpenCL device for tests and benchmarks: a GPU if there is one. Any failure ends the program. */
#ifndef KT_TESTS_OPENCL_SETUP_H
#define KT_TESTS_OPENCL_SETUP_H

#include <CL/cl.h>
#include <stdbool.h>

/* The work-items of one launch of `spin`, and of one of its groups. */
#define SPIN_ITEMS 64
#define SPIN_GROUP 16

typedef struct opencl {
    cl_device_id device;
    bool is_gpu;
    cl_context context;
    cl_program program;
} opencl;

#define CHECK(call) check_opencl(call, #call)
void check_opencl(cl_int error, const char *call);

/* With no device, exits as a skipped test does. */
opencl open_opencl(void);
void close_opencl(opencl *opencl);

/* A queue with a kernel and a buffer of its own, so that each thread can have one. */
typedef struct lane {
    cl_command_queue queue;
    cl_kernel spin;
    cl_mem values; /* SPIN_ITEMS of cl_uint */
} lane;

lane open_lane(const opencl *opencl, cl_command_queue_properties properties);
void close_lane(lane *lane);

/* Enqueues a kernel whose time is in proportion to `steps`. */
void spin(const lane *lane, cl_uint steps, cl_event *event);

#endif
