#include "runners/gpus.h"

typedef struct tour {
    kt_status (*visit)(kt_testbed *testbed);
    gpu_tally tally;
} tour;

static void visit_device(void *user, const char *device, kt_testbed *testbed)
{
    tour *tour = user;
    if (testbed && kt_runner_device(testbed->runner).is_software)
        return;
    tour->tally.tried++;
    if (!testbed || tour->visit(testbed) != KT_OK) {
        tour->tally.failed++;
        (void)fprintf(stderr, "%s: %s\n", device, kt_last_error());
    }
}

gpu_tally visit_gpus(kt_status (*visit)(kt_testbed *testbed))
{
    tour tour = {.visit = visit};
    kt_testbed_visitor visitor = {visit_device, &tour};
    (void)kt_cuda_visit_testbeds(visitor);
#ifdef KT_HAS_VULKAN
    (void)kt_vk_visit_testbeds(visitor);
#endif
#ifdef KT_HAS_OPENCL
    (void)kt_cl_visit_testbeds(visitor);
#endif
    return tour.tally;
}
