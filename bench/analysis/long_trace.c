/* Writes to stdout a .ktrace of about as many events as its argument says: a launch-bound training run in which half
 * of the events are kernels, each after a gap, and whose steps are not marked. Each step allocates and frees
 * once, and chunks are cut as a recorder's are. With `checkpoint`, the host pauses once, halfway through. */
#include "base/hash.h"
#include "base/os/format.h"
#include "trace/encoder.h"
#include "trace/trace.h"

#include <stdlib.h>
#include <string.h>

#define KERNELS 60
#define LAUNCHES_IN_STEP 400
#define CHUNK_EVENTS 32768
#define CHECKPOINT_NS (2 * KT_SECOND)

typedef struct run {
    kt_trace *trace;
    kt_events events; /* that are not written yet */
    uint32_t thread, queue, device;
    uint32_t kernels[KERNELS], grids[KERNELS], launch, wait;
    int64_t now_ns, gpu_free_ns;
    int64_t pause_ns; /* that is yet to come */
    uint64_t launches, seed;
} run;

static int64_t about(run *run, int64_t ns)
{
    run->seed = kt_hash_mix(run->seed, run->launches);
    return ns + (int64_t)(run->seed % (uint64_t)(ns / 4));
}

static void describe(run *run)
{
    kt_trace *trace = run->trace;
    uint32_t process = kt_trace_add_process(trace, (kt_process){.id = 1, .rank = -1}, (kt_fields){0});
    uint32_t device = kt_trace_add_device(trace, (kt_device){.process = process, .api = "cuda", .name = "simulated"},
                                          KT_FIELDS(KT_INTEGER_FIELD(MULTIPROCESSORS, 132)));
    run->thread = kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_THREAD, .process = process, .id = 1});
    run->queue = kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_QUEUE, .process = process, .device = device});
    run->device = kt_trace_add_track(trace, (kt_track){.kind = KT_TRACK_DEVICE, .process = process, .device = device});
    run->launch = kt_add_string(&trace->tables, "launch");
    run->wait = kt_add_string(&trace->tables, "wait");
    for (int i = 0; i < KERNELS; i++) {
        char name[32];
        kt_format(name, sizeof name, "kernel_%d", i);
        run->kernels[i] = kt_add_string(&trace->tables, name);
        run->grids[i] = kt_add_detail(
            &trace->tables, KT_FIELDS(KT_INTEGER_FIELD(GROUPS_X, 16 * (i + 1)), KT_INTEGER_FIELD(GROUP_SIZE_X, 256)));
    }
}

static kt_status add(run *run, kt_event event)
{
    return kt_array_push(&run->events, event) ? KT_OK : kt_fail_memory();
}

static kt_status call(run *run, kt_event_kind kind, uint32_t name, int64_t length_ns, uint32_t link)
{
    int64_t start_ns = run->now_ns + about(run, 20 * KT_MICROSECOND);
    run->now_ns = start_ns + length_ns;
    return add(run, (kt_event){start_ns, {run->now_ns}, name, 0, link, run->thread, kind, 0});
}

static kt_status launch(run *run, size_t kernel)
{
    uint32_t link = (uint32_t)++run->launches;
    KT_TRY(call(run, KT_EVENT_LAUNCH_CALL, run->launch, about(run, 5 * KT_MICROSECOND), link));
    int64_t start_ns = KT_MAX(run->now_ns, run->gpu_free_ns) + about(run, KT_MICROSECOND);
    run->gpu_free_ns = start_ns + about(run, (int64_t)(2000 + 300 * kernel));
    kt_event work = {start_ns, {run->gpu_free_ns}, run->kernels[kernel], run->grids[kernel],
                     link,     run->queue,         KT_EVENT_KERNEL,      0};
    return add(run, work);
}

static kt_status step(run *run)
{
    kt_event memory = {run->now_ns, {1 << 20}, 0, 0, (uint32_t)run->launches + 1, run->device, KT_EVENT_MEMORY, 0};
    KT_TRY(add(run, memory));
    for (size_t i = 0; i < LAUNCHES_IN_STEP; i++)
        KT_TRY(launch(run, i % KERNELS));
    KT_TRY(call(run, KT_EVENT_SYNC_CALL, run->wait, about(run, 10 * KT_MICROSECOND), 0));
    memory.start_ns = run->now_ns;
    memory.value = -memory.value;
    return add(run, memory);
}

static kt_status write_trace(run *run, size_t events, kt_buffer *out)
{
    kt_encoder *encoder;
    KT_TRY(kt_trace_create(NULL, &run->trace));
    KT_TRY(kt_encoder_create(NULL, &encoder));
    describe(run);
    for (size_t written = 0; written < events; written += run->events.count) {
        if (written >= events / 2) {
            run->now_ns += run->pause_ns;
            run->pause_ns = 0;
        }
        for (run->events.count = 0; run->events.count < KT_MIN(CHUNK_EVENTS, events - written);)
            KT_TRY(step(run));
        KT_TRY(kt_encode_events(encoder, run->trace, run->events.items, run->events.count, out));
    }
    kt_status status = kt_encode_end(encoder, run->trace, out);
    kt_encoder_destroy(encoder);
    return status;
}

int main(int count, char **arguments)
{
    bool has_checkpoint = count == 3 && !strcmp(arguments[2], "checkpoint");
    if (count != 2 && !has_checkpoint) {
        fputs("usage: long_trace EVENTS [checkpoint] > FILE\n", stderr);
        return 2;
    }
    run run = {.pause_ns = has_checkpoint ? CHECKPOINT_NS : 0};
    kt_buffer out = {.file = stdout};
    kt_status status = write_trace(&run, strtoull(arguments[1], NULL, 10), &out);
    if (status != KT_OK)
        fprintf(stderr, "long_trace: %s\n", kt_last_error());
    kt_buffer_free(&out);
    kt_array_free(&run.events);
    kt_trace_destroy(run.trace);
    return status != KT_OK;
}
