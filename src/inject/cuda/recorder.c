#include "inject/cuda/recorder.h"

#include "base/os/format.h"
#include "base/os/thread.h"
#include "inject/cuda/activity.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/devices.h"
#include "inject/cuda/monitor.h"
#include "inject/cuda/nvtx.h"
#include "inject/cuda/ranges.h"
#include "inject/cuda/sampler.h"

KT_API int InitializeInjection(void);
KT_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
KT_API bool kt_cuda_recorder_probe(char *text, size_t size);

recorder_state recorder;

/* Locks are taken in the order in which they stand here. */
static struct lifetime {
    kt_mutex start_lock;
    uint32_t generation; /* in which a start was tried */
    bool has_tried_cupti;

    kt_mutex switch_lock;
    bool is_on;

    kt_mutex drain_lock;
    kt_diagnostics diagnostics, warnings;
} self;

static void say(void *user, kt_diagnostic id, const char *message)
{
    (void)user;
    kt_diagnose(&self.diagnostics, id, "%s", message);
    kt_stream_note(recorder.stream, id == KT_DIAGNOSTIC_DROPPED, "%s", message);
}

void recorder_warn(bool is_incomplete, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    kt_diagnose(&self.warnings, is_incomplete ? KT_DIAGNOSTIC_DROPPED : KT_DIAGNOSTIC_UNSUPPORTED, "%s", message);
}

static void take_entry(thread_source *source, const thread_entry *entry, const kt_tick_scale *scale)
{
    if (entry->type == ENTRY_CALL)
        calls_take(source, entry, scale);
    else
        ranges_take(source, entry, kt_ticks_to_ns(scale, entry->ticks));
}

/* Calls are traced inside the time in which kernels are, so every launch that is seen has its kernel. */
static void switch_cupti(bool on)
{
    if (on) {
        sampler_switch(true);
        activity_switch(true);
        calls_switch(true);
    } else {
        calls_switch(false);
        activity_switch(false);
        sampler_switch(false);
    }
}

static void switched(void *user, bool on)
{
    (void)user;
    kt_lock(&self.switch_lock);
    self.is_on = on;
    if (recorder.has_cupti)
        switch_cupti(on);
    kt_unlock(&self.switch_lock);

    kt_lock(&self.drain_lock);
    threads_drain(take_entry, ranges_abandon);
    ranges_switch(on);
    kt_unlock(&self.drain_lock);
}

static void collect(void *user)
{
    (void)user;
    kt_lock(&self.drain_lock);
    threads_drain(take_entry, ranges_abandon);
    kt_unlock(&self.drain_lock);
    if (recorder.has_cupti)
        activity_collect();
}

static void finish(void *user)
{
    kt_lock(&self.switch_lock);
    bool had_cupti = atomic_exchange(&recorder.has_cupti, false);
    if (had_cupti)
        calls_switch(false);
    kt_unlock(&self.switch_lock);

    switched(user, false);
    if (had_cupti) {
        monitor_finish();
        sampler_finish();
        activity_finish(calls_kernel_launches());
    }
    atomic_store(&recorder.live_generation, 0);
}

/* Needs start_lock. */
static void start(void)
{
    if (self.generation)
        return;
    self.generation = kt_fork_generation();
    self.warnings.log.write = say;
    kt_stream_desc desc = {
        .diagnostics = &self.diagnostics, .collect = collect, .finish = finish, .switched = switched};
    if (!kt_environment(KT_SESSION_VARIABLE))
        return;
    kt_status status = kt_stream_open(&desc, &recorder.stream);
    if (status == KT_OK) {
        recorder.control = kt_stream_control(recorder.stream);
        recorder.clock = kt_clock_start((kt_time_source){0});
        status = recorder.control ? kt_stream_start(recorder.stream) : KT_NOT_READY;
    }
    if (status == KT_OK)
        atomic_store(&recorder.live_generation, self.generation);
    else if (status != KT_NOT_READY)
        kt_diagnose(&self.diagnostics, KT_DIAGNOSTIC_OUTPUT, "CUDA is not recorded: %s", kt_last_error());
}

static void on_context_created(CUcontext context)
{
    uint32_t ordinal = 0;
    if (driver.cuptiGetDeviceId(context, &ordinal) != CUPTI_SUCCESS)
        return;
    const gpu_device *device = devices_get(ordinal);
    if (!device)
        return;
    monitor_watch(device);
    if (recorder.control->wants_counters)
        sampler_watch(device);
}

static void CUPTIAPI on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user;
    if (!recorder_is_live())
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        calls_on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        calls_on_runtime_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        on_context_created(((const CUpti_ResourceData *)data)->context);
}

static kt_status attach(void)
{
    KT_TRY(driver_load());

    /* Subscribing comes first: nothing else finds out that another tool has CUPTI, or leaves that tool working. */
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = driver.cuptiSubscribe(&subscriber, on_callback, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return kt_fail(KT_ERROR_UNSUPPORTED,
                       "another tool in this process is using CUPTI, which serves only one. Run the program without "
                       "torch.profiler, jax.profiler, Nsight, cuda-gdb or compute-sanitizer");
    if (result == CUPTI_SUCCESS && (result = activity_attach()) != CUPTI_SUCCESS)
        driver.cuptiUnsubscribe(subscriber);
    if (result != CUPTI_SUCCESS)
        return kt_fail(KT_ERROR_DRIVER, "%s at %s gave %s. KERNTIME_CUPTI can name one that matches the driver",
                       driver.cupti_name, driver.cupti_path, driver_result_name(result));
    driver.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    calls_attach(subscriber);

    kt_lock(&self.switch_lock);
    atomic_store(&recorder.has_cupti, true);
    if (self.is_on)
        switch_cupti(true);
    kt_unlock(&self.switch_lock);
    kt_stream_outlast_drivers(recorder.stream);
    return KT_OK;
}

static bool is_inherited(void)
{
    return self.generation && self.generation != kt_fork_generation();
}

/* The driver calls this inside the first cuInit. Whatever happens here, that call must go on. */
int InitializeInjection(void)
{
    /* A child whose parent used NVTX but not CUDA may start CUDA, and then gets a recorder of its own. */
    if (is_inherited()) {
        if (self.has_tried_cupti)
            return 1;
        self = (struct lifetime){0};
        threads_forget_parent();
        ranges_forget_parent();
    }
    kt_lock(&self.start_lock);
    start();
    if (recorder_is_live() && !self.has_tried_cupti && attach() != KT_OK) {
        recorder_warn(true, "CUDA is not recorded: %s.", kt_last_error());
        kt_stream_flush(recorder.stream);
    }
    self.has_tried_cupti = true;
    kt_unlock(&self.start_lock);
    return 1;
}

/* Every library that uses NVTX has a copy of it, and each copy calls this once. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    if (!is_inherited() && !recorder_is_live()) {
        kt_lock(&self.start_lock);
        start();
        kt_unlock(&self.start_lock);
    }
    return recorder.control && nvtx_attach(get_table);
}

/* For `kerntime doctor`: which CUPTI a program with none of its own would get, or why there is none. */
bool kt_cuda_recorder_probe(char *text, size_t size)
{
    bool is_found = driver_load() == KT_OK;
    if (is_found)
        kt_format(text, size, "%s at %s", driver.cupti_name, driver.cupti_path);
    else
        kt_format(text, size, "%s", kt_last_error());
    return is_found;
}
