/* The functions of CUPTI's that would take it from the recorder, or change what the recorder gets. A guest calls all
 * the others directly. */
#include "inject/cuda/activity.h"
#include "inject/cuda/guest/guest.h"
#include "inject/redirect/bindings.h"

/* Attributes of CUPTI 13.2 and later. */
#define USER_DEFINED_RECORDS 11
#define TIMESTAMP_CALLBACK 22

typedef CUpti_SubscriberHandle handle;

static handle subscriber; /* the recorder's, and so one that CUPTI's other functions accept */

/* Callbacks. None is ever turned off in CUPTI: see calls_attach. */

static CUptiResult CUPTIAPI subscribe(handle *given, CUpti_CallbackFunc callback, void *user)
{
    CUptiResult result = given ? guest_subscribe(callback, user) : CUPTI_ERROR_INVALID_PARAMETER;
    if (result == CUPTI_SUCCESS)
        *given = subscriber;
    return result;
}

static CUptiResult CUPTIAPI unsubscribe(handle given)
{
    if (!given)
        return CUPTI_ERROR_INVALID_PARAMETER;
    guest_unsubscribe();
    return CUPTI_SUCCESS;
}

static CUptiResult CUPTIAPI enable_callback(uint32_t on, handle given, CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    CUptiResult result = on ? driver.cuptiEnableCallback(on, given, domain, id) : CUPTI_SUCCESS;
    guest_want_callback(domain, id, on && result == CUPTI_SUCCESS);
    return result;
}

static CUptiResult CUPTIAPI enable_domain(uint32_t on, handle given, CUpti_CallbackDomain domain)
{
    CUptiResult result = on ? driver.cuptiEnableDomain(on, given, domain) : CUPTI_SUCCESS;
    guest_want_domain(domain, on && result == CUPTI_SUCCESS);
    return result;
}

static CUptiResult CUPTIAPI enable_all_domains(uint32_t on, handle given)
{
    for (CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        enable_domain(on, given, domain);
    return CUPTI_SUCCESS;
}

/* Activity */

static CUptiResult register_functions(guest_buffer_functions functions)
{
    if (!functions.request || !functions.complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    guest_set_buffer_functions(functions);
    return CUPTI_SUCCESS;
}

static CUptiResult CUPTIAPI register_callbacks(kt_function request, kt_function complete)
{
    return register_functions((guest_buffer_functions){request, complete, .are_scoped = false});
}

static CUptiResult CUPTIAPI enable(CUpti_ActivityKind kind)
{
    return guest_want_kind(kind, true);
}

static CUptiResult CUPTIAPI disable(CUpti_ActivityKind kind)
{
    return guest_want_kind(kind, false);
}

static CUptiResult CUPTIAPI flush_queue(CUcontext context, uint32_t stream, uint32_t flags)
{
    (void)context, (void)stream;
    return guest_flush(flags);
}

static CUptiResult CUPTIAPI count_drops(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    if (!dropped)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *dropped = activity_take_guests_drops();
    return CUPTI_SUCCESS;
}

static CUptiResult CUPTIAPI register_clock(CUpti_TimestampCallbackFunc clock)
{
    guest_set_clock(clock);
    return CUPTI_SUCCESS;
}

static CUptiResult CUPTIAPI get_timestamp(uint64_t *timestamp)
{
    if (!timestamp)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *timestamp = guest_now();
    return CUPTI_SUCCESS;
}

/* The rest are about the buffers that CUPTI fills, and those are the recorder's. */
static CUptiResult CUPTIAPI set_attribute(CUpti_ActivityAttribute attribute, const size_t *size, const void *value)
{
    if (!size || !value)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if ((int)attribute == TIMESTAMP_CALLBACK)
        guest_set_clock(*(const CUpti_TimestampCallbackFunc *)value);
    return (int)attribute == USER_DEFINED_RECORDS && *(const uint8_t *)value ? CUPTI_ERROR_NOT_SUPPORTED
                                                                             : CUPTI_SUCCESS;
}

static CUptiResult CUPTIAPI keep_thread_ids(CUpti_ActivityThreadIdType type)
{
    (void)type;
    return CUPTI_SUCCESS;
}

static CUptiResult CUPTIAPI finalize(void)
{
    guest_forget_activity();
    guest_unsubscribe();
    guest_set_clock(NULL);
    return CUPTI_SUCCESS;
}

/* These have a context or a subscriber first. CUPTI refuses the latter's beside the recorder's plain calls. */

#define SCOPED(name, call, ...)                                      \
    static CUptiResult CUPTIAPI name(const void *scope, __VA_ARGS__) \
    {                                                                \
        (void)scope;                                                 \
        return call;                                                 \
    }

/* The guest's own copy of CUPTI may be newer than ours. */
#define IF_OFFERED(name, ...) (driver.name ? driver.name(__VA_ARGS__) : CUPTI_ERROR_NOT_SUPPORTED)

SCOPED(scoped_enable, enable(kind), CUpti_ActivityKind kind)
SCOPED(scoped_disable, disable(kind), CUpti_ActivityKind kind)
SCOPED(scoped_get_timestamp, get_timestamp(timestamp), uint64_t *timestamp)
SCOPED(scoped_register, register_functions((guest_buffer_functions){request, complete, .are_scoped = true}),
       kt_function request, kt_function complete)
SCOPED(scoped_set_attribute, set_attribute(attribute, size, value), CUpti_ActivityAttribute attribute,
       const size_t *size, const void *value)
SCOPED(scoped_get_attribute, driver.cuptiActivityGetAttribute(attribute, size, value),
       CUpti_ActivityAttribute attribute, size_t *size, void *value)
SCOPED(scoped_next_record, driver.cuptiActivityGetNextRecord(buffer, used, record), uint8_t *buffer, size_t used,
       CUpti_Activity **record)
SCOPED(scoped_count_drops, count_drops(context, stream, dropped), CUcontext context, uint32_t stream, size_t *dropped)
SCOPED(scoped_push_id, driver.cuptiActivityPushExternalCorrelationId(kind, id), CUpti_ExternalCorrelationKind kind,
       uint64_t id)
SCOPED(scoped_pop_id, driver.cuptiActivityPopExternalCorrelationId(kind, id), CUpti_ExternalCorrelationKind kind,
       uint64_t *id)
SCOPED(scoped_trace_driver_call, IF_OFFERED(cuptiActivityEnableDriverApi, id, on), CUpti_CallbackId id, uint8_t on)
SCOPED(scoped_trace_runtime_call, IF_OFFERED(cuptiActivityEnableRuntimeApi, id, on), CUpti_CallbackId id, uint8_t on)

/* A function may leave out the last arguments of the one that it stands for. */
static const struct {
    const char *name;
    kt_function hook;
} hooks[] = {
#define HOOK(name, function)                   \
    {                                          \
        "cupti" #name, (kt_function)(function) \
    }
    HOOK(Subscribe, subscribe),
    HOOK(Subscribe_v2, subscribe),
    HOOK(Unsubscribe, unsubscribe),
    HOOK(EnableCallback, enable_callback),
    HOOK(EnableDomain, enable_domain),
    HOOK(EnableAllDomains, enable_all_domains),
    HOOK(Finalize, finalize),
    HOOK(SetThreadIdType, keep_thread_ids),
    HOOK(GetTimestamp, get_timestamp),
    HOOK(GetTimestamp_v2, scoped_get_timestamp),
    HOOK(ActivityRegisterTimestampCallback, register_clock),
    HOOK(ActivityRegisterCallbacks, register_callbacks),
    HOOK(ActivityRegisterCallbacks_v2, scoped_register),
    HOOK(ActivityEnable, enable),
    HOOK(ActivityEnable_v2, scoped_enable),
    HOOK(ActivityEnableAndDump_v2, scoped_enable),
    HOOK(ActivityEnableContext, scoped_enable),
    HOOK(ActivityDisable, disable),
    HOOK(ActivityDisable_v2, scoped_disable),
    HOOK(ActivityDisableContext, scoped_disable),
    HOOK(ActivityFlush, flush_queue),
    HOOK(ActivityFlushAll, guest_flush),
    HOOK(ActivitySetAttribute, set_attribute),
    HOOK(ActivitySetAttribute_v2, scoped_set_attribute),
    HOOK(ActivityGetAttribute_v2, scoped_get_attribute),
    HOOK(ActivityGetNextRecord_v2, scoped_next_record),
    HOOK(ActivityConfigureUnifiedMemoryCounter, activity_configure_for_guest),
    HOOK(ActivityGetNumDroppedRecords, count_drops),
    HOOK(ActivityGetNumDroppedRecords_v2, scoped_count_drops),
    HOOK(ActivityPushExternalCorrelationId_v2, scoped_push_id),
    HOOK(ActivityPopExternalCorrelationId_v2, scoped_pop_id),
    HOOK(ActivityEnableDriverApi_v2, scoped_trace_driver_call),
    HOOK(ActivityEnableRuntimeApi_v2, scoped_trace_runtime_call),
};

kt_function guest_redirect(const library *library, const char *name, kt_function function)
{
    (void)library;
    for (size_t i = 0; i < KT_COUNT(hooks); i++)
        if (strcmp(name, hooks[i].name) == 0)
            return hooks[i].hook;
    return function;
}

void guest_admit(CUpti_SubscriberHandle ours)
{
    subscriber = ours;
    bindings_redirect(driver.cupti, guest_redirect);
    guest_redirect_copies();
}
