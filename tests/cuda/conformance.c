/* The suite that every back end passes, on CUDA streams. */
#include "support/conformance.h"
#include "card.h"
#include "support/test.h"

static kt_cuda *gpu;

static kt_status attach(kt_profiler *profiler)
{
    return kt_cuda_create(profiler, &KT_DESC(kt_cuda_desc, .skips_bias = true), &gpu);
}

static void detach(void)
{
    kt_cuda_destroy(gpu);
}

static void do_nothing(unsigned lane)
{
    (void)lane;
}

static kt_scope begin(unsigned lane, const char *label)
{
    return kt_cuda_begin(gpu, card.streams[lane], label);
}

static kt_scope begin_in(unsigned lane, kt_scope parent, const char *label)
{
    return kt_cuda_begin_in(gpu, card.streams[lane], parent, label);
}

static void work(unsigned lane, unsigned amount)
{
    spin(card.streams[lane], amount * (2 * KT_MICROSECOND));
}

static void end(unsigned lane, kt_scope scope)
{
    kt_cuda_end(gpu, card.streams[lane], scope);
}

static void wait_for_all(void)
{
    for (unsigned lane = 0; lane < RIG_LANES; lane++)
        wait_for(card.streams[lane]);
}

int main(void)
{
    if (!open_card())
        return TEST_SKIPPED;
    return run_conformance(&(rig){.api = "cuda",
                                  .lane_count = RIG_LANES,
                                  .has_threads = true,
                                  .runs_as_recorded = true,
                                  .attach = attach,
                                  .detach = detach,
                                  .start = do_nothing,
                                  .begin = begin,
                                  .begin_in = begin_in,
                                  .work = work,
                                  .end = end,
                                  .submit = do_nothing,
                                  .wait = wait_for_all});
}
