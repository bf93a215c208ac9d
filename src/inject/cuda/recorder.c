#include "inject/cuda/recorder.h"

#include "base/os/format.h"
#include "base/os/thread.h"
#include "inject/cuda/attachment.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/nvtx.h"
#include "inject/cuda/operators.h"
#include "inject/cuda/ranges.h"
#include "inject/host/stacks.h"
#include "inject/host/workers.h"

KT_API int InitializeInjection(void);
KT_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
KT_API int InitializeInjectionNvtxExtension(nvtx_extension *extension);
KT_API bool kt_cuda_recorder_probe(char *text, size_t size);

recorder_state recorder;

static struct lifetime {
    kt_mutex start_lock;
    uint32_t generation; /* in which a start was tried */
    bool has_tried_cupti;
    bool is_for_visits, is_visited;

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
    if (entry->type == ENTRY_CALL) {
        calls_take(source, entry, scale);
    } else {
        polls_end(&source->polls);
        ranges_take(source, entry, kt_ticks_to_ns(scale, entry->ticks));
    }
}

static void end_polls(thread_source *source)
{
    polls_end(&source->polls);
}

static void end_old_polls(thread_source *source)
{
    polls_end_if_old(&source->polls);
}

static void end_thread(thread_source *source)
{
    end_polls(source);
    ranges_abandon(source);
}

static void switched(void *user, bool on)
{
    (void)user;
    attachment_switch(on);
    kt_lock(&self.drain_lock);
    threads_drain(take_entry, end_thread);
    threads_visit(end_polls);
    ranges_switch(on);
    kt_unlock(&self.drain_lock);
}

static void drain(void)
{
    kt_lock(&self.drain_lock);
    threads_drain(take_entry, end_thread);
    threads_visit(end_old_polls);
    kt_unlock(&self.drain_lock);
}

static void collect(void *user)
{
    (void)user;
    drain();
    attachment_collect();
}

static void save(void)
{
    if (!recorder_is_live())
        return;
    drain();
    attachment_flush();
    kt_stream_flush(recorder.stream);
}

static void finish(void *user)
{
    attachment_stop();
    switched(user, false);
    attachment_finish();
    atomic_store(&recorder.live_generation, 0);
}

/* Needs start_lock. A null folder is the environment's. */
static kt_status open_stream(const char *folder)
{
    self.warnings.log.write = say;
    kt_stream_desc desc = {.session = folder,
                           .diagnostics = &self.diagnostics,
                           .collect = collect,
                           .finish = finish,
                           .switched = switched};
    KT_TRY(kt_stream_open(&desc, &recorder.stream));
    recorder.control = kt_stream_control(recorder.stream);
    recorder.clock = kt_clock_start((kt_time_source){0});
    KT_TRY(recorder.control ? kt_stream_start(recorder.stream) : kt_fail(KT_NOT_READY, "the session has gone"));
    kt_stacks_start(recorder.stream);
    atomic_store(&recorder.live_generation, self.generation);
    return KT_OK;
}

/* Needs start_lock. */
static void start(void)
{
    if (self.generation)
        return;
    self.generation = kt_fork_generation();
    kt_status status = kt_environment(KT_SESSION_VARIABLE) ? open_stream(NULL) : KT_NOT_READY;
    if (status == KT_OK)
        kt_watch_python_worker(save);
    else if (status != KT_NOT_READY)
        kt_diagnose(&self.diagnostics, KT_DIAGNOSTIC_OUTPUT, "CUDA is not recorded: %s", kt_last_error());
}

static bool is_inherited(void)
{
    return self.generation && self.generation != kt_fork_generation();
}

static void keep_quiet(void *user, kt_diagnostic id, const char *message)
{
    (void)user, (void)id, (void)message;
}

static void settle(void *user)
{
    (void)user;
    operators_detach();
    attachment_settle();
}

/* Needs start_lock. */
static kt_status join_visit(const char *folder)
{
    if (self.is_visited || (recorder_is_live() && !self.is_for_visits))
        return kt_fail(KT_ERROR_UNSUPPORTED, "kerntime is recording it already");
    if (!recorder_is_live() && !recorder.control) {
        self.generation = kt_fork_generation();
        self.is_for_visits = self.has_tried_cupti = true;
        self.diagnostics.log.write = keep_quiet;
        return open_stream(folder);
    }
    memset(self.warnings.said, 0, sizeof self.warnings.said);
    KT_TRY(kt_stream_join_session(recorder.stream, folder));
    kt_stacks_resume(recorder.stream);
    return KT_OK;
}

kt_status recorder_begin_visit(const char *folder, const kt_session *pauser)
{
    if (is_inherited())
        return kt_fail(KT_ERROR_UNSUPPORTED, "it is a fork of a process that has been recorded");
    kt_lock(&self.start_lock);
    kt_status status = join_visit(folder);
    if (status == KT_OK && (status = attachment_start_late(pauser)) == KT_OK) {
        kt_stream_follow_session(recorder.stream);
        self.is_visited = true;
    } else if (recorder_is_live() && self.is_for_visits && !self.is_visited) {
        char reason[1024];
        kt_format(reason, sizeof reason, "%s", kt_last_error());
        kt_stream_leave_session(recorder.stream, settle);
        kt_set_error("%s", reason);
    }
    kt_unlock(&self.start_lock);
    return status;
}

void recorder_end_visit(void)
{
    if (is_inherited())
        return;
    kt_lock(&self.start_lock);
    if (self.is_visited)
        kt_stream_leave_session(recorder.stream, settle);
    self.is_visited = false;
    kt_unlock(&self.start_lock);
}

/* The driver calls this inside the first cuInit. Whatever happens here, that call must go on. */
int InitializeInjection(void)
{
    /* A child whose parent used NVTX but not CUDA may start CUDA, and then gets a recorder of its own. */
    if (is_inherited()) {
        if (self.has_tried_cupti)
            return 1;
        self = (struct lifetime){0};
        attachment_forget_parent();
        threads_forget_parent();
        ranges_forget_parent();
    }
    kt_lock(&self.start_lock);
    start();
    if (recorder_is_live() && !self.has_tried_cupti)
        attachment_start();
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

/* Each copy calls this after that one, once for each extension that its library uses. */
int InitializeInjectionNvtxExtension(nvtx_extension *extension)
{
    if (recorder.control)
        nvtx_attach_extension(extension);
    return 1;
}

/* For `kerntime doctor`: which CUPTI a program with none of its own would get, or why there is none. */
bool kt_cuda_recorder_probe(char *text, size_t size)
{
    bool is_found = driver_load("") == KT_OK;
    if (is_found)
        kt_format(text, size, "%s at %s", driver.cupti_name, driver.cupti_path);
    else
        kt_format(text, size, "%s", kt_last_error());
    return is_found;
}
