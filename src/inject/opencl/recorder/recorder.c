#include "inject/opencl/recorder/recorder.h"

#include "base/os/library.h"
#include "base/os/process.h"
#include "inject/host/stacks.h"
#include "inject/host/workers.h"

#include <string.h>

kt_cl_driver next;
_Thread_local kt_polling polling;

static kt_diagnostics diagnostics;
static kt_stream *_Atomic stream;
static uint32_t stream_fork_generation;

/* The stream */

static void collect_on_tick(void *user)
{
    (void)user;
    collect();
}

static void finish(void *user)
{
    (void)user;
    collector_finish();
}

static void save(void)
{
    collect();
    kt_stream_flush(stream);
}

static void open_stream(void)
{
    if (!kt_environment(KT_SESSION_VARIABLE))
        return;
    kt_library_loaded("libOpenCL.so.1"); /* the writer thread calls it, so the program must not unload it */
    kt_stream *opened;
    kt_status status = kt_stream_open(
        &(kt_stream_desc){.diagnostics = &diagnostics, .collect = collect_on_tick, .finish = finish}, &opened);
    if (status == KT_OK && kt_stream_control(opened) && (status = kt_stream_start(opened)) == KT_OK) {
        kt_stacks_start(opened);
        kt_watch_python_worker(save);
        stream_fork_generation = kt_fork_generation();
        stream = opened;
        return;
    }
    if (status != KT_OK)
        kt_diagnose(&diagnostics, KT_DIAGNOSTIC_OUTPUT, "OpenCL is not being recorded: %s", kt_last_error());
    kt_stream_close(opened);
}

bool recorder_is_open(void)
{
    return stream && stream_fork_generation == kt_fork_generation();
}

kt_stream *recorder_stream(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (KT_UNLIKELY(!stream))
        pthread_once(&once, open_stream);
    return recorder_is_open() ? stream : NULL;
}

/* API calls */

call call_begin(void)
{
    kt_stream *open = recorder_stream();
    return open && kt_stream_is_recording(open) ? (call){open, kt_now_ns()} : (call){0};
}

uint32_t thread_track(kt_stream *open)
{
    static _Thread_local uint32_t track;
    if (!track || track == KT_NONE)
        track = kt_stream_thread_track(open, kt_thread_id(), NULL);
    return track;
}

int64_t call_end(call call, kt_event_kind kind, const char *name, uint32_t link)
{
    if (!call.stream)
        return 0;
    if (polling.first_ns)
        polling = (kt_polling){0};
    kt_record made = {
        .kind = kind, .track = thread_track(call.stream), .link = link, .start_ns = call.start_ns, .name = name};
    kt_stream_add_call(call.stream, &made);
    return made.end_ns;
}

cl_int answer(const void *value, size_t size, size_t room, void *value_out, size_t *size_out)
{
    if (value_out && room < size)
        return CL_INVALID_VALUE;
    if (value_out && size)
        memcpy(value_out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}
