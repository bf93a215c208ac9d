#include "inject/cuda/idle.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "inject/cuda/contexts.h"
#include "inject/cuda/lease.h"
#include "inject/host/finisher.h"
#include "trace/visit.h"

#define POLL_PERIOD_NS (200 * KT_MICROSECOND)
#define CAPTURE_TRIES 3
#define CAPTURE_PATIENCE_NS (300 * KT_MILLISECOND)

static kt_status refuse(const char *finding)
{
    return kt_fail(KT_ERROR_UNSUPPORTED,
                   "CUPTI would hang it if its GPU work is waiting for a later launch, and that cannot be ruled out: "
                   "%s. Start it under 'kerntime record', or set " KT_IDLE_CHECK_VARIABLE "=1 if it has no such work",
                   finding);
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

static kt_status wait_for_work(const context_list *contexts, const kt_session *pauser)
{
    int64_t deadline_ns = kt_now_ns() + KT_IDLE_PATIENCE_NS;
    for (const watched_context *busy; is_paused(pauser, KT_PAUSE_DRAINING) && (busy = contexts_find_busy(contexts));) {
        if (kt_now_ns() > deadline_ns)
            return kt_fail(KT_ERROR_LIMIT,
                           "GPU %d stayed busy for 3 s while kerntime waited, as it also does with long work",
                           busy->device);
        kt_sleep_ns(POLL_PERIOD_NS);
    }
    return KT_OK;
}

/* The program's threads may have gone on after each call to the driver. Nothing more is asked then. */
static kt_status drain(context_list *contexts, const kt_session *pauser, capture_state *captures)
{
    KT_TRY(contexts_open(contexts));
    *captures = is_paused(pauser, KT_PAUSE_BEGUN) ? contexts_look_for_captures(contexts) : CAPTURES_NONE;
    if (*captures == CAPTURES_UNDER_WAY)
        return kt_fail(KT_ERROR_UNSUPPORTED, CAPTURING_REFUSAL);
    if (*captures == CAPTURES_UNKNOWN)
        return kt_fail(KT_ERROR_UNSUPPORTED, "it has made a CUDA graph, and this driver does not show if it is done");
    if (!move_on(pauser, KT_PAUSE_BEGUN, KT_PAUSE_DRAINING))
        return KT_OK;
    KT_TRY(contexts_mark(contexts));
    return wait_for_work(contexts, pauser);
}

/* KT_NOT_READY if the threads have gone on meanwhile. */
static kt_status wait_until_drained(const kt_session *pauser, capture_state *captures)
{
    context_list contexts = {0};
    kt_status status = drain(&contexts, pauser, captures);
    char finding[256];
    kt_format(finding, sizeof finding, "%s", kt_last_error());
    bool has_gone_on = !is_paused(pauser, KT_PAUSE_BEGUN) && !is_paused(pauser, KT_PAUSE_DRAINING);
    contexts_close(&contexts, has_gone_on);
    if (status != KT_OK && !has_gone_on)
        return refuse(finding);
    return move_on(pauser, KT_PAUSE_DRAINING, KT_PAUSE_STARTING) ? KT_OK : fail_for_no_pause();
}

static kt_status wait_in_pause(const kt_session *pauser, capture_state *captures)
{
    _Atomic uint32_t *pause = &pauser->control->pause;
    pauser->control->finisher = kt_finisher();
    kt_status status = KT_NOT_READY;
    while (status == KT_NOT_READY) {
        for (*pause = KT_PAUSE_WANTED; *pause == KT_PAUSE_WANTED; kt_sleep_ns(POLL_PERIOD_NS))
            if (!lease_is_held(pauser->folder))
                return fail_for_no_pause();
        status = wait_until_drained(pauser, captures);
    }
    return status;
}

kt_status idle_wait(const kt_session *pauser)
{
    if (kt_environment(KT_IDLE_CHECK_VARIABLE) || (pauser && pauser->control->skips_idle_check) ||
        !driver_has_started())
        return KT_OK;
    for (int tries = 1;; tries++) {
        capture_state captures = CAPTURES_NONE;
        kt_status status = pauser ? wait_in_pause(pauser, &captures) : wait_until_drained(NULL, &captures);
        if (captures != CAPTURES_UNDER_WAY || tries == CAPTURE_TRIES)
            return status;
        idle_end(pauser);
        kt_sleep_ns(CAPTURE_PATIENCE_NS);
    }
}

void idle_end(const kt_session *pauser)
{
    if (pauser)
        pauser->control->pause = KT_PAUSE_NONE;
}
