/* The API calls that the diagnosis needs, timed in CUPTI's callbacks.
 *
 * Only the driver's calls are timed, so one that comes through the runtime counts once. It takes the runtime's name,
 * which is the one that the program wrote, except for launches: a second callback on those would cost too much. */
#ifndef KT_INJECT_CUDA_CALLS_H
#define KT_INJECT_CUDA_CALLS_H

#include "inject/cuda/driver.h"
#include "inject/cuda/gate.h"
#include "inject/cuda/threads.h"

#include <stdatomic.h>

#define CALL_ID_LIMIT 1024

/* The program pays for each cache line that a callback touches, so all that one needs between windows is here. */
extern struct calls_filter {
    atomic_bool is_on, has_guest;
    kt_pace *_Atomic pace;                /* under --trigger slow, unless the audit library counts the launches */
    bool is_always_wanted[CALL_ID_LIMIT]; /* of the driver's calls */
    bool gives_work[CALL_ID_LIMIT];       /* likewise */
} calls_filter;

/* A launch is told from others by its function or its graph. */
static inline void calls_count_launch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    kt_pace *pace = atomic_load_explicit(&calls_filter.pace, memory_order_acquire);
    if (!pace || domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER)
        return;
#define COUNT(name, member)                                                                                    \
    case CUPTI_DRIVER_TRACE_CBID_##name:                                                                       \
    case CUPTI_DRIVER_TRACE_CBID_##name##_ptsz:                                                                \
        kt_pace_count(pace, KT_BEAT_LAUNCH, (uintptr_t)((const name##_params *)call->functionParams)->member); \
        break;
    switch (id) {
        COUNT(cuLaunchKernel, f)
        COUNT(cuLaunchKernelEx, f)
        COUNT(cuLaunchCooperativeKernel, f)
        COUNT(cuGraphLaunch, hGraph)
    default:
        break;
    }
#undef COUNT
}

static inline void calls_pass_gate(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CALL_ID_LIMIT || !calls_filter.gives_work[id])
        return;
    if (call->callbackSite == CUPTI_API_ENTER)
        gate_enter();
    else
        gate_leave();
}

static inline bool calls_is_unwanted(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (atomic_load_explicit(&calls_filter.is_on, memory_order_relaxed))
        return false;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        return id >= CALL_ID_LIMIT || !calls_filter.is_always_wanted[id];
    return domain == CUPTI_CB_DOMAIN_RUNTIME_API;
}

/* The first turns on the callbacks that are always wanted. The second turns on the rest, which cost each launch. */
void calls_attach(CUpti_SubscriberHandle subscriber);
void calls_attach_rest(CUpti_SubscriberHandle subscriber);

void calls_switch(bool on);

void calls_on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call);
void calls_on_runtime_call(CUpti_CallbackId id, const CUpti_CallbackData *call);

/* The thread's call has added a node to a graph. */
void calls_note_node(void);

/* The link for a correlation id: 0 for one that CUPTI has given to several launches. For any thread. */
uint32_t calls_link(uint32_t correlation);

/* For the draining side. */
void calls_take(thread_source *source, const thread_entry *entry, const kt_tick_scale *scale);

/* How many of the calls taken so far put one kernel in a stream. */
int64_t calls_kernel_launches(void);

#endif
