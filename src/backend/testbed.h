/* What `kerntime peaks` asks of a back end: each device opened by itself, with a runner, three buffers of one size
 * and a few built-in kernels. Each API's is in src/backend/API/testbed.c. */
#ifndef KT_BACKEND_TESTBED_H
#define KT_BACKEND_TESTBED_H

#include "backend/runner.h"

#define KT_BUILTIN_GROUP_SIZE 256

/* Thread i of the arithmetic kernel starts chain k at i % 8 + k, takes each through x * 1 + 1 eight times in a round,
 * and stores their sum in target[i]. The ones are arguments, so no compiler can fold them, and the sum is a count of
 * the multiply-adds that were really done. */
#define KT_BUILTIN_CHAINS 32
#define KT_BUILTIN_STEPS 8

/* The kernels come first. */
typedef enum kt_builtin {
    KT_BUILTIN_STREAM, /* each thread moves 16 bytes from source to target */
    KT_BUILTIN_ARITHMETIC,
    KT_BUILTIN_EMPTY,
    KT_BUILTIN_COPY,     /* the driver's own, from source to target */
    KT_BUILTIN_UPLOAD,   /* host to source */
    KT_BUILTIN_DOWNLOAD, /* target to host */
} kt_builtin;

#define KT_BUILTIN_KERNEL_COUNT 3

typedef struct kt_builtin_job {
    kt_builtin builtin;
    uint32_t groups; /* of a kernel; a power of two */
    uint32_t rounds; /* of the arithmetic kernel */
} kt_builtin_job;

/* The first member of each API's own struct. */
typedef struct kt_testbed {
    kt_runner *runner;
    size_t bytes;
    float *host; /* pinned */
    /* Adds the job to the runner's round. */
    kt_status (*launch)(struct kt_testbed *testbed, kt_builtin_job job);
} kt_testbed;

typedef struct kt_testbed_visitor {
    /* The testbed is null if the device could not be set up, and kt_last_error() says why. */
    void (*visit)(void *user, const char *device, kt_testbed *testbed);
    void *user;
} kt_testbed_visitor;

/* A power of two, far beyond the device's caches where its memory allows. */
static inline size_t kt_testbed_bytes(uint64_t memory_bytes, uint64_t largest_buffer, bool is_software)
{
    size_t bytes = (size_t)(is_software ? 64 : 512) << 20;
    while (bytes > (size_t)16 << 20 && (bytes > memory_bytes / 8 || bytes > largest_buffer))
        bytes /= 2;
    return bytes;
}

/* Each visits the API's devices in turn. With no driver or no device it fails, and says which. */
kt_status kt_vk_visit_testbeds(kt_testbed_visitor visitor);
kt_status kt_cuda_visit_testbeds(kt_testbed_visitor visitor);
kt_status kt_cl_visit_testbeds(kt_testbed_visitor visitor);

#endif
