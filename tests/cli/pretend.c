/* Pretends to be a program under a recorder, with no driver. Its arguments are a script; see `verbs`. */
#include "base/hash.h"
#include "base/os/process.h"
#include "base/os/thread.h"
#include "trace/stream.h"

#include <kerntime/kerntime.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct actor {
    kt_stream *stream;
    uint32_t thread, queue;
    const char *kernel;
    kt_profiler *profiler;
    kt_scope scope;
} actor;

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void add_span(const actor *actor, kt_record record, int64_t start_ns, int64_t end_ns)
{
    record.start_ns = start_ns;
    record.end_ns = end_ns;
    record.track = kt_is_on_gpu(record.kind) ? actor->queue : actor->thread;
    kt_stream_add(actor->stream, &record);
}

static void launch(const actor *actor, int64_t start_ns, int64_t length_ns)
{
    uint32_t link = kt_stream_new_link(actor->stream);
    add_span(actor, (kt_record){.kind = KT_EVENT_LAUNCH_CALL, .name = "launch", .link = link}, start_ns, start_ns + 1);
    add_span(actor, (kt_record){.kind = KT_EVENT_KERNEL, .name = actor->kernel, .link = link}, start_ns,
             start_ns + length_ns);
}

/* The GPU is busy for a quarter of each frame. */
static void run_frame(const actor *actor)
{
    bool is_recording = kt_stream_is_recording(actor->stream);
    int64_t start_ns = kt_now_ns();
    kt_sleep_ns(2 * KT_MILLISECOND);
    int64_t end_ns = kt_now_ns();
    if (is_recording) {
        launch(actor, start_ns, (end_ns - start_ns) / 4);
        add_span(actor, (kt_record){.kind = KT_EVENT_FRAME, .name = "present"}, start_ns, end_ns);
    }
}

static void name(actor *actor, const char *kernel)
{
    actor->kernel = kernel;
}

static void frames(actor *actor, const char *count)
{
    for (long i = number(count); i > 0; i--)
        run_frame(actor);
}

static void frames_until(actor *actor, const char *path)
{
    for (int64_t end_ns = kt_now_ns() + 60 * KT_SECOND; access(path, F_OK) != 0 && kt_now_ns() < end_ns;)
        run_frame(actor);
}

/* Chunks of 100 kernels, whose lengths do not compress. They overlap by less than the checks of a trace allow. */
static void chunks(actor *actor, const char *count)
{
    for (long i = 100 * number(count); i > 0; i--) {
        int64_t length_ns = (int64_t)(kt_hash_mix(0, (uint64_t)i) % 100000);
        launch(actor, kt_now_ns() - length_ns, length_ns);
        if (i % 100 == 1)
            kt_stream_flush(actor->stream);
    }
}

static void await_switch(actor *actor, const char *state)
{
    bool wanted = strcmp(state, "on") == 0;
    for (int tries = 0; kt_stream_is_recording(actor->stream) != wanted; tries++) {
        if (tries == 30000)
            exit(EXIT_FAILURE);
        kt_sleep_ns(KT_MILLISECOND);
    }
}

static void trigger(actor *actor, const char *state)
{
    kt_stream_trigger(actor->stream, strcmp(state, "on") == 0);
}

static void begin_scope(actor *actor, const char *label)
{
    if (!actor->profiler && kt_profiler_create(NULL, &actor->profiler) != KT_OK)
        exit(EXIT_FAILURE);
    actor->scope = kt_begin(actor->profiler, label);
}

static void end_scope(actor *actor, const char *label)
{
    (void)label;
    kt_end(actor->scope);
}

static void note(actor *actor, const char *text)
{
    kt_stream_note(actor->stream, true, "%s", text);
}

static void touch(actor *actor, const char *path)
{
    kt_stream_flush(actor->stream);
    FILE *file = fopen(path, "w");
    if (!file || fclose(file) != 0)
        exit(EXIT_FAILURE);
}

static void print_control(actor *actor, const char *label)
{
    const kt_control *control = kt_stream_control(actor->stream);
    printf("%s detail=%u counters=%u\n", label, control->detail, control->wants_counters);
}

/* A child that holds our descriptors and does nothing. */
static void fork_idler(actor *actor, const char *until)
{
    if (fork() != 0)
        return;
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    frames_until(actor, until);
    _exit(EXIT_SUCCESS);
}

static void die(actor *actor, const char *signal)
{
    kt_stream_flush(actor->stream);
    (void)raise((int)number(signal));
}

static void leave(actor *actor, const char *status)
{
    (void)actor;
    exit((int)number(status));
}

/* Each takes one argument. */
static const struct {
    const char *word;
    void (*act)(actor *actor, const char *argument);
} verbs[] = {
    {"name", name},
    {"frames", frames},
    {"until", frames_until},
    {"chunks", chunks},
    {"await", await_switch},
    {"trigger", trigger},
    {"begin", begin_scope},
    {"end", end_scope},
    {"note", note},
    {"touch", touch},
    {"control", print_control},
    {"fork", fork_idler},
    {"die", die},
    {"exit", leave},
};

int main(int count, char **arguments)
{
    static kt_diagnostics diagnostics;
    static actor actor = {.kernel = "kernel"};
    kt_stream_desc desc = {.output = kt_environment("PRETEND_OUTPUT"), .diagnostics = &diagnostics};
    if (kt_stream_open(&desc, &actor.stream) != KT_OK || kt_stream_start(actor.stream) != KT_OK)
        return EXIT_FAILURE;
    uint32_t device = kt_stream_device(actor.stream, (kt_device){.api = "cuda", .name = "Pretend GPU"},
                                       KT_FIELDS(KT_TEXT_FIELD(RECORDER, "pretend")));
    actor.queue = kt_stream_queue_track(actor.stream, device, 0, "queue");
    actor.thread = kt_stream_thread_track(actor.stream, kt_thread_id(), NULL);

    for (int i = 1; i < count; i += 2) {
        size_t verb = 0;
        while (verb < KT_COUNT(verbs) && strcmp(verbs[verb].word, arguments[i]) != 0)
            verb++;
        if (verb == KT_COUNT(verbs) || i + 1 == count)
            return EXIT_FAILURE;
        verbs[verb].act(&actor, arguments[i + 1]);
    }
    kt_profiler_destroy(actor.profiler);
    kt_stream_close(actor.stream);
    return EXIT_SUCCESS;
}
