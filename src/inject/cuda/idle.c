#include "inject/cuda/idle.h"

#include "base/os/process.h"
#include "base/os/thread.h"
#include "inject/cuda/contexts.h"
#include "inject/cuda/lease.h"
#include "inject/cuda/utilization.h"
#include "inject/host/finisher.h"
#include "trace/visit.h"

#define POLL_PERIOD_NS (200 * KT_MICROSECOND)
#define NVML_POLL_PERIOD_NS (5 * KT_MILLISECOND)

static kt_status refuse(const char *finding)
{
    return kt_fail(KT_ERROR_UNSUPPORTED,
                   "CUPTI would hang it if its GPU work is waiting for a later launch, and that cannot be ruled out: "
                   "%s. Start it under 'kerntime record', or set " KT_IDLE_CHECK_VARIABLE "=1 if it has no such work",
                   finding);
}

static kt_status refuse_busy(uint32_t ordinal, const char *other_causes)
{
    kt_set_error("GPU %u stayed busy for 3 s while kerntime waited, as it also does with %s", ordinal, other_causes);
    return refuse(kt_last_error());
}

static kt_status fail_for_no_pause(void)
{
    return kt_fail(KT_NOT_READY, "kerntime gave up before CUPTI could start");
}

/* The threads go on if `record` is killed, or if we have waited too long for a lock that one of them holds. */
static bool is_paused(const kt_session *pauser, kt_pause_state state)
{
    return !pauser || (pauser->control->pause == state && lease_is_held(pauser->folder));
}

static bool move_on(const kt_session *pauser, kt_pause_state from, kt_pause_state to)
{
    return !pauser ||
           (is_paused(pauser, from) && atomic_compare_exchange_strong(&pauser->control->pause, &(uint32_t){from}, to));
}

static kt_status wait_for_contexts(const context_list *contexts, const kt_session *pauser)
{
    int64_t deadline_ns = kt_now_ns() + KT_IDLE_PATIENCE_NS;
    for (const watched_context *busy; is_paused(pauser, KT_PAUSE_DRAINING) && (busy = contexts_find_busy(contexts));) {
        if (kt_now_ns() > deadline_ns)
            return refuse_busy(busy->ordinal, "long work");
        kt_sleep_ns(POLL_PERIOD_NS);
    }
    return KT_OK;
}

static kt_status wait_for_gpus(gpu_list *gpus)
{
    if (*gpus->obstacle)
        return refuse(gpus->obstacle);
    int64_t start_ns = kt_now_ns();
    for (const watched_gpu *busy; (busy = utilization_find_busy(gpus, kt_now_ns() - start_ns));) {
        if (kt_now_ns() > start_ns + KT_IDLE_PATIENCE_NS)
            return refuse_busy(busy->ordinal, "long work or another process's");
        kt_sleep_ns(NVML_POLL_PERIOD_NS);
    }
    return KT_OK;
}

/* KT_NOT_READY if the threads have gone on meanwhile. */
static kt_status wait_until_drained(gpu_list *gpus, const kt_session *pauser)
{
    context_list contexts = {0};
    bool can_ask_cuda = contexts_open(&contexts) && is_paused(pauser, KT_PAUSE_BEGUN) &&
                        contexts_have_had_no_graph(&contexts) && is_paused(pauser, KT_PAUSE_BEGUN) &&
                        contexts_mark(&contexts);
    kt_status status = KT_OK;
    if (move_on(pauser, KT_PAUSE_BEGUN, KT_PAUSE_DRAINING))
        status = can_ask_cuda ? wait_for_contexts(&contexts, pauser) : wait_for_gpus(gpus);
    contexts_close(&contexts);
    KT_TRY(status);
    return move_on(pauser, KT_PAUSE_DRAINING, KT_PAUSE_STARTING) ? KT_OK : fail_for_no_pause();
}

static kt_status wait_in_pause(gpu_list *gpus, const kt_session *pauser)
{
    _Atomic uint32_t *pause = &pauser->control->pause;
    pauser->control->finisher = kt_finisher();
    kt_status status = KT_NOT_READY;
    while (status == KT_NOT_READY) {
        for (*pause = KT_PAUSE_WANTED; *pause == KT_PAUSE_WANTED; kt_sleep_ns(POLL_PERIOD_NS))
            if (!lease_is_held(pauser->folder))
                return fail_for_no_pause();
        status = wait_until_drained(gpus, pauser);
    }
    return status;
}

kt_status idle_wait(const kt_session *pauser)
{
    if (kt_environment(KT_IDLE_CHECK_VARIABLE) || (pauser && pauser->control->skips_idle_check) ||
        !driver_has_started())
        return KT_OK;
    gpu_list gpus = {0};
    utilization_open(&gpus, pauser || contexts_count());
    return pauser ? wait_in_pause(&gpus, pauser) : wait_until_drained(&gpus, NULL);
}

void idle_end(const kt_session *pauser)
{
    if (pauser)
        pauser->control->pause = KT_PAUSE_NONE;
}
