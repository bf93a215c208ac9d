#include "inject/cuda/attachment.h"

#include "base/os/thread.h"
#include "inject/cuda/activity.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/devices.h"
#include "inject/cuda/edges.h"
#include "inject/cuda/guest/guest.h"
#include "inject/cuda/hooks/hooks.h"
#include "inject/cuda/idle.h"
#include "inject/cuda/monitor.h"
#include "inject/cuda/operators.h"
#include "inject/cuda/origins.h"
#include "inject/cuda/recorder.h"
#include "inject/cuda/sampler.h"

static struct attachment {
    kt_mutex lock;
    atomic_bool is_held, is_stopped;
    atomic_bool is_late; /* contexts may have been made before it was held */
    atomic_bool has_unified_memory;
    bool is_on;
    CUpti_SubscriberHandle subscriber;
} self;

bool attachment_is_held(void)
{
    return self.is_held;
}

bool attachment_is_stopped(void)
{
    return self.is_stopped;
}

static void on_context_created(CUcontext context)
{
    uint32_t ordinal = 0;
    const gpu_device *device = driver.cuptiGetDeviceId(context, &ordinal) ? NULL : devices_get(ordinal);
    if (!device)
        return;
    monitor_watch(device);
    if (recorder.control->wants_counters)
        sampler_watch(device);
}

/* CUPTI shuts itself down after this, and enabling anything would start it again with none of our settings. */
static void on_fatal_error(const CUpti_StateData *state)
{
    self.is_stopped = true;
    const char *message = state->notification.message;
    recorder_warn(true, "The rest of the CUDA work is not recorded: %s gave up with %s (%s).", driver.cupti_name,
                  driver_result_name(state->notification.result), message ? message : "it gave no details");
}

static const CUpti_CallbackId resource_callbacks[] = {
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED};

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        on_context_created(resource->context);
    else if (id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        edges_forget_stream(resource->resourceHandle.stream);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        origins_note_node(resource->resourceDescriptor);
    else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        origins_note_clone(resource->resourceDescriptor);
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED)
        calls_note_node();
}

static void notify_recorder(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    calls_count_launch(domain, id, data);
    calls_pass_gate(domain, id, data);
    if (calls_is_unwanted(domain, id) || !recorder_is_live())
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        calls_on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        calls_on_runtime_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR)
        on_fatal_error(data);
}

/* The guest's part is outside the recorder's, and so in no call's time. */
static void CUPTIAPI on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user;
    if (KT_LIKELY(!atomic_load_explicit(&calls_filter.has_guest, memory_order_relaxed))) {
        notify_recorder(domain, id, data);
        return;
    }
    bool begins_call = (domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API) &&
                       ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
    if (begins_call)
        guest_notify(domain, id, data);
    notify_recorder(domain, id, data);
    if (!begins_call)
        guest_notify(domain, id, data);
}

static kt_status fail_for_other_tool(void)
{
    return kt_fail(KT_ERROR_UNSUPPORTED,
                   "another tool in this process took CUPTI first, and it serves only one. Run the program without "
                   "Nsight, cuda-gdb or compute-sanitizer. If it has used torch.profiler, start it under 'kerntime "
                   "record'");
}

static kt_status find_free_cupti(void)
{
    return guest_came_first() ? fail_for_other_tool() : driver_load(recorder.control->cupti);
}

static kt_status attach(void)
{
    /* Subscribing comes first, since the other calls would not leave another tool working. */
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = driver.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return fail_for_other_tool();
    if (result == CUPTI_SUCCESS && (result = activity_attach()) != CUPTI_SUCCESS)
        driver.cuptiUnsubscribe(subscriber);
    if (result != CUPTI_SUCCESS)
        return kt_fail(KT_ERROR_DRIVER, "%s at %s gave %s. KERNTIME_CUPTI can name one that matches the driver",
                       driver.cupti_name, driver.cupti_path, driver_result_name(result));
    for (size_t i = 0; i < KT_COUNT(resource_callbacks); i++)
        driver.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, resource_callbacks[i]);
    driver.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    calls_attach(subscriber);
    self.subscriber = subscriber;
    self.is_held = true;
    return KT_OK;
}

/* Calls are traced inside the time in which kernels are, so every launch that is seen has its kernel. */
static void switch_tracing(bool on)
{
    if (on) {
        calls_attach_rest(self.subscriber);
        sampler_switch(true);
        gate_shut();
        owners_switch(OWNER_RECORDER, true);
        activity_switch(true);
        edges_forget_events();
        calls_switch(true);
        gate_open();
    } else {
        gate_shut();
        calls_switch(false);
        activity_switch(false);
        owners_switch(OWNER_RECORDER, false);
        gate_open();
        sampler_switch(false);
    }
}

/* If another thread exits meanwhile, our exit hook must come before CUPTI's, and wait for the lock. */
static kt_status take_hold(void)
{
    kt_stream_outlast_drivers(recorder.stream);
    kt_lock(&self.lock);
    kt_status status = self.is_stopped ? kt_fail(KT_NOT_READY, "the process is ending") : attach();
    if (status == KT_OK && self.is_on)
        switch_tracing(true);
    kt_unlock(&self.lock);
    kt_stream_outlast_drivers(recorder.stream);
    return status;
}

/* Null unless the audit library has hooked the driver. */
static launch_counter *find_launch_counter(void)
{
    typedef CUresult finder(const char *name, launch_counter **found, int version, cuuint64_t flags);
    finder *find = (finder *)kt_library_function(driver.cuda, "cuGetProcAddress");
    const char *redirected = kt_environment(KT_REDIRECT_VARIABLE);
    launch_counter *counter = NULL;
    if (find && redirected && strstr(redirected, "cuda"))
        find(LAUNCH_COUNTER_NAME, &counter, driver.cuda_version, 0);
    return counter;
}

/* For --trigger slow. */
static void count_launches(launch_counter *hooks)
{
    kt_pace *pace = kt_stream_pace(recorder.stream);
    *(hooks ? hooks : &calls_filter.pace) = pace;
    kt_lock(&self.lock);
    if (pace && !hooks && !self.is_stopped)
        calls_attach_rest(self.subscriber);
    kt_unlock(&self.lock);
}

void attachment_start(void)
{
    if (find_free_cupti() == KT_OK && take_hold() == KT_OK) {
        guest_admit(self.subscriber);
        count_launches(find_launch_counter());
        operators_attach();
    } else {
        recorder_warn(true, "CUDA is not recorded: %s.", kt_last_error());
        kt_stream_flush(recorder.stream);
    }
}

static kt_status take_hold_late(const kt_session *pauser)
{
    KT_TRY(find_free_cupti());
    kt_status status = idle_wait(pauser);
    if (status == KT_OK)
        status = take_hold();
    idle_end(pauser);
    if (status == KT_OK)
        guest_admit(self.subscriber);
    return status;
}

kt_status attachment_start_late(const kt_session *pauser)
{
    self.is_late = true;
    if (!self.is_held)
        KT_TRY(take_hold_late(pauser));
    if (self.is_stopped)
        return kt_fail(KT_ERROR_DRIVER, "%s has shut down in it", driver.cupti_name);
    count_launches(NULL);
    operators_attach();
    return KT_OK;
}

static void stop_migrations_if_off(void)
{
    if (!self.is_held || self.is_stopped || calls_filter.is_on || !activity_flush_migrations())
        return;
    kt_lock(&self.lock);
    if (!self.is_on && !self.is_stopped)
        activity_stop_migrations();
    kt_unlock(&self.lock);
}

void attachment_settle(void)
{
    calls_filter.pace = NULL;
    if (self.is_held && !self.is_stopped)
        activity_settle(calls_kernel_launches());
    stop_migrations_if_off();
}

void attachment_switch(bool on)
{
    kt_lock(&self.lock);
    self.is_on = on;
    if (!self.is_stopped && self.is_held)
        switch_tracing(on);
    kt_unlock(&self.lock);
}

CUptiResult attachment_trace_for_guest(CUpti_ActivityKind kind, bool on, bool is_serial)
{
    kt_lock(&self.lock);
    calls_attach_rest(self.subscriber); /* which tell whose a record is */
    CUptiResult result = activity_switch_for_guest(kind, on, is_serial);
    kt_unlock(&self.lock);
    return result;
}

void attachment_note_unified_memory(void)
{
    if (atomic_exchange(&self.has_unified_memory, true))
        return;
    kt_lock(&self.lock);
    if (!self.is_stopped && self.is_held)
        activity_add_migrations(self.is_on);
    kt_unlock(&self.lock);
}

void attachment_collect(void)
{
    if (self.is_held)
        activity_collect();
    stop_migrations_if_off();
    for (uint32_t ordinal = 0; self.is_late && ordinal < DEVICE_LIMIT; ordinal++)
        if (devices_is_known(ordinal))
            monitor_watch(devices_get(ordinal));
}

void attachment_flush(void)
{
    if (self.is_held && !self.is_stopped)
        driver.cuptiActivityFlushAll(0);
}

void attachment_stop(void)
{
    kt_lock(&self.lock);
    self.is_stopped = true;
    if (self.is_held)
        calls_switch(false);
    kt_unlock(&self.lock);
}

void attachment_finish(void)
{
    if (!atomic_exchange(&self.is_held, false))
        return;
    monitor_finish();
    sampler_finish();
    activity_finish(calls_kernel_launches());
}

void attachment_forget_parent(void)
{
    self = (struct attachment){0};
}
