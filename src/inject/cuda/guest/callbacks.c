#include "inject/cuda/calls.h"
#include "inject/cuda/guest/guest.h"

#define DOMAIN_LIMIT 16
#define ID_LIMIT 2048

static struct {
    atomic_bool is_subscribed;
    CUpti_CallbackFunc _Atomic callback;
    void *_Atomic user;
    atomic_bool wants[DOMAIN_LIMIT][ID_LIMIT];
} self;

/* The call that the thread is in. A runtime's call has the driver's inside it. */
typedef struct open_call {
    bool is_known;
    uint64_t guests_data;
} open_call;

static _Thread_local open_call driver_call, runtime_call;

CUptiResult guest_subscribe(CUpti_CallbackFunc callback, void *user)
{
    if (atomic_exchange(&self.is_subscribed, true))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    self.user = user;
    self.callback = callback;
    calls_filter.has_guest = true;
    return CUPTI_SUCCESS;
}

void guest_unsubscribe(void)
{
    for (CUpti_CallbackDomain domain = 0; domain < DOMAIN_LIMIT; domain++)
        guest_want_domain(domain, false);
    self.is_subscribed = false;
}

void guest_want_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool is_wanted)
{
    if (domain < DOMAIN_LIMIT && id < ID_LIMIT)
        self.wants[domain][id] = is_wanted;
}

void guest_want_domain(CUpti_CallbackDomain domain, bool is_wanted)
{
    for (CUpti_CallbackId id = 0; id < ID_LIMIT; id++)
        guest_want_callback(domain, id, is_wanted);
}

/* CUPTI has one word for a client to keep from a call's start to its end, and the recorder uses it too. */
static void notify_of_call(CUpti_CallbackFunc callback, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                           const CUpti_CallbackData *call)
{
    open_call *open = domain == CUPTI_CB_DOMAIN_DRIVER_API ? &driver_call : &runtime_call;
    bool has_seen_start = open->is_known;
    open->is_known = callback && call->callbackSite == CUPTI_API_ENTER;
    if (!callback || (call->callbackSite == CUPTI_API_EXIT && !has_seen_start))
        return;
    uint64_t ours = *call->correlationData;
    *call->correlationData = open->guests_data;
    callback(self.user, domain, id, call);
    open->guests_data = *call->correlationData;
    *call->correlationData = ours;
}

void guest_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback =
        domain < DOMAIN_LIMIT && id < ID_LIMIT && self.wants[domain][id] ? self.callback : NULL;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) {
        const CUpti_CallbackData *call = data;
        if (call->callbackSite == CUPTI_API_ENTER)
            owners_note_call(call->correlationId);
        notify_of_call(callback, domain, id, call);
    } else if (callback) {
        callback(self.user, domain, id, data);
    }
}
