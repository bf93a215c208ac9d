/* The conformance suite on the fake driver, as command lists and as streams, with and without calibration. */
#include "support/conformance.h"
#include "support/fake_gpu.h"

static fake_desc desc;
static fake_gpu *fake;
static int64_t finish_ns;

static kt_status attach(kt_profiler *profiler)
{
    return fake_create(profiler, &desc, &fake);
}

static void detach(void)
{
    fake_destroy(fake);
}

static void start(unsigned lane)
{
    fake_reset(fake, lane + 1);
}

static kt_scope begin(unsigned lane, const char *label)
{
    return fake_begin(fake, lane + 1, label);
}

static kt_scope begin_in(unsigned lane, kt_scope parent, const char *label)
{
    return fake_begin_in(fake, lane + 1, parent, label);
}

static void work(unsigned lane, unsigned amount)
{
    fake_work(fake, lane + 1, amount * KT_MICROSECOND);
}

static void end(unsigned lane, kt_scope scope)
{
    fake_end(fake, lane + 1, scope);
}

static void submit(unsigned lane)
{
    int64_t ns = fake_submit(fake, 0, lane + 1);
    finish_ns = KT_MAX(finish_ns, ns);
}

static void wait_for_gpu(void)
{
    while (kt_now_ns() < finish_ns)
        kt_sleep_ns(100 * KT_MICROSECOND);
}

int main(void)
{
    int status = 0;
    for (unsigned variant = 0; variant < 4; variant++) {
        desc = (fake_desc){.runs_as_recorded = variant & 1, .cannot_calibrate = variant & 2, .collects_anywhere = true};
        status |= run_conformance(&(rig){"fake", RIG_LANES, true, desc.runs_as_recorded, attach, detach, start, begin,
                                         begin_in, work, end, submit, wait_for_gpu, NULL});
    }
    return status;
}
