/* What each back end tells `kerntime doctor`. A probe opens the API's driver by itself and needs no profiler. It runs
 * in a child process that ends soon after, so a driver may crash or hang in it.
 * A back end that is in the build defines its function in src/backend/API/probe.c. */
#ifndef KT_BACKEND_PROBE_H
#define KT_BACKEND_PROBE_H

#include "base/status.h"

/* The text need only last for the call that hands it over. All but the name may be null. */
typedef struct kt_probed_device {
    const char *name;
    const char *driver;  /* with its version */
    const char *timing;  /* what its timer offers, such as "1 ns ticks, 64 bits, calibrated" */
    const char *problem; /* why its work cannot be timed; null if it can */
    bool is_software;
} kt_probed_device;

typedef struct kt_probe {
    void (*found)(void *user, const kt_probed_device *device);
    void *user;

    /* Also run a little work (a fill, a clear) on one device that can be timed, wait for it and clean up, through
     * the API's loader as any program would. `doctor` records that, to see whether the API's recorder works. */
    bool runs_work;
} kt_probe;

/* Each calls `found` for every device. With no loader, driver or device it fails, and its message says which is
 * missing; `doctor` adds what to install. */
kt_status kt_vk_probe(const kt_probe *probe);
kt_status kt_wgpu_probe(const kt_probe *probe);
kt_status kt_cuda_probe(const kt_probe *probe);
kt_status kt_cl_probe(const kt_probe *probe);
kt_status kt_gl_probe(const kt_probe *probe);

#endif
