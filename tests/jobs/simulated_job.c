/* simulated_job FOLDER RANKS STEPS COLLECTIVE SLOW_RANK PLACE: writes FOLDER/RANK.ktrace for a job that runs in step.
 *
 * A step is 1 ms on the host, 100 kernels of 40 µs, and 1 ms of communication once the last rank has arrived.
 * COLLECTIVE is a collective's name, or "mpi" for one that the trace does not show. The slow rank takes 2 ms more in
 * each step, in PLACE: "gpu" or "host". With collectives, each pair of ranks has a host, whose wall clock is 7 ms
 * further ahead than the last one's; with "mpi", all share one. */
#include "base/os/file.h"
#include "base/os/format.h"
#include "trace/encoder.h"
#include "trace/trace.h"

#include <stdlib.h>

#define KERNELS 100
#define KERNEL_NAMES 25
#define KERNEL_NS (40 * KT_MICROSECOND)
#define DELAY_NS (2 * KT_MILLISECOND)
#define SKEW_NS (7 * KT_MILLISECOND)
#define EPOCH_NS (1700000000 * KT_SECOND)

typedef struct plan {
    const char *folder;
    long ranks, steps, slow_rank;
    const char *collective; /* null with MPI */
    bool is_slow_on_gpu;
} plan;

typedef struct writer {
    kt_trace *trace;
    uint32_t thread, queue;
    uint64_t launches;
} writer;

static kt_status add(writer *writer, kt_event event, const char *name)
{
    event.name = kt_add_string(&writer->trace->tables, name);
    event.track = (kt_is_on_gpu(event.kind) ? writer->queue : writer->thread) & (KT_TRACK_LIMIT - 1);
    return kt_trace_add_event(writer->trace, &event);
}

static kt_status launch(writer *writer, int64_t call_ns, kt_event work, const char *name)
{
    work.link = kt_trace_link(writer->trace, 0, ++writer->launches);
    kt_event call = {call_ns, {call_ns + KT_MICROSECOND}, .link = work.link, .kind = KT_EVENT_LAUNCH_CALL};
    KT_TRY(add(writer, call, "launch"));
    return add(writer, work, name);
}

static kt_status add_step(writer *writer, const plan *plan, bool is_slow, int64_t start_ns, int64_t end_ns)
{
    int64_t now_ns = start_ns + KT_MILLISECOND + (is_slow && !plan->is_slow_on_gpu ? DELAY_NS : 0);
    int64_t call_ns = now_ns - 2 * KT_MICROSECOND;
    int64_t kernel_ns = KERNEL_NS + (is_slow && plan->is_slow_on_gpu ? DELAY_NS / KERNELS : 0);
    for (int i = 0; i < KERNELS; i++, now_ns += kernel_ns, call_ns += 2 * KT_MICROSECOND) {
        char name[32];
        kt_format(name, sizeof name, "kernel_%d", i % KERNEL_NAMES);
        KT_TRY(launch(writer, call_ns, (kt_event){now_ns, {now_ns + kernel_ns}, .kind = KT_EVENT_KERNEL}, name));
    }
    if (plan->collective) {
        kt_event collective = {now_ns, {end_ns}, .kind = KT_EVENT_COMMUNICATION};
        collective.detail =
            kt_add_detail(&writer->trace->tables, KT_FIELDS(KT_TEXT_FIELD(COLLECTIVE, plan->collective)));
        KT_TRY(launch(writer, call_ns, collective, plan->collective));
        now_ns = end_ns;
    }
    KT_TRY(add(writer, (kt_event){call_ns + 2 * KT_MICROSECOND, {now_ns}, .kind = KT_EVENT_SYNC_CALL}, "wait"));
    return add(writer, (kt_event){start_ns, {end_ns}, .kind = KT_EVENT_FRAME}, "step");
}

static kt_status write_rank(writer *writer, const plan *plan, int32_t rank)
{
    KT_TRY(kt_trace_create(NULL, &writer->trace));
    kt_trace *trace = writer->trace;
    int host = plan->collective ? rank / 2 : 0;
    int64_t uptime_ns = (host + 1) * KT_SECOND;
    char name[4096];
    kt_format(name, sizeof name, "node%d", host);
    kt_process self = {name, name, EPOCH_NS - uptime_ns + host * SKEW_NS, .id = 100 + rank, .rank = rank};
    uint32_t process = kt_trace_add_process(trace, self, KT_FIELDS(KT_INTEGER_FIELD(WORLD_SIZE, plan->ranks)));
    uint32_t device = kt_trace_add_device(trace, (kt_device){process, "cuda", .name = "simulated"}, (kt_fields){0});
    writer->thread = kt_trace_add_track(trace, (kt_track){KT_TRACK_THREAD, process, .id = 1});
    writer->queue = kt_trace_add_track(trace, (kt_track){KT_TRACK_QUEUE, process, .device = device});

    int64_t step_ns = 2 * KT_MILLISECOND + KERNELS * KERNEL_NS + (plan->slow_rank >= 0 ? DELAY_NS : 0);
    for (long step = 0; step < plan->steps; step++) {
        int64_t start_ns = uptime_ns + step * step_ns;
        KT_TRY(add_step(writer, plan, rank == plan->slow_rank, start_ns, start_ns + step_ns));
    }
    KT_TRY(kt_trace_finish(trace));
    kt_format(name, sizeof name, "%s/%d.ktrace", plan->folder, rank);
    kt_output output;
    KT_TRY(kt_output_open(&output, name));
    return kt_output_close(&output, kt_encode_trace(trace, &output.buffer));
}

int main(int count, char **arguments)
{
    if (count != 7) {
        fputs("usage: simulated_job FOLDER RANKS STEPS COLLECTIVE SLOW_RANK gpu|host\n", stderr);
        return 2;
    }
    plan plan = {
        .folder = arguments[1],
        .ranks = strtol(arguments[2], NULL, 10),
        .steps = strtol(arguments[3], NULL, 10),
        .collective = strcmp(arguments[4], "mpi") != 0 ? arguments[4] : NULL,
        .slow_rank = strtol(arguments[5], NULL, 10),
        .is_slow_on_gpu = strcmp(arguments[6], "gpu") == 0,
    };
    kt_status status = KT_OK;
    for (int32_t rank = 0; status == KT_OK && rank < plan.ranks; rank++) {
        writer writer = {0};
        status = write_rank(&writer, &plan, rank);
        kt_trace_destroy(writer.trace);
    }
    if (status != KT_OK)
        fprintf(stderr, "simulated_job: %s\n", kt_last_error());
    return status != KT_OK;
}
