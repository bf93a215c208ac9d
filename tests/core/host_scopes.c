/* Host scopes on the real clock, from many threads, and what becomes of a trace when its process misbehaves. */
#include "base/os/file.h"
#include "base/os/format.h"
#include "scripted.h"
#include "trace/chunk.h"
#include "trace/stacks.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 64
#define SCOPES_EACH 1000

static void start(const char *name)
{
    diagnostics = (caught){0};
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .output = test_path(name), .log = catch_into(&diagnostics)),
                                 &profiler));
}

static kt_trace *stop(const char *name)
{
    stop_scripted(NULL);
    kt_trace *trace;
    assert_ok(kt_trace_open(test_path(name), &trace));
    return trace;
}

static int leave_early(void)
{
    KT_SCOPE(profiler, "left by return") {
        return 1;
    }
    return 0;
}

static void assert_site(const kt_trace *trace, const kt_event *event, const char *file, size_t line)
{
    kt_stack_node node = kt_stack_node_at(&trace->tables, kt_event_stack(trace, event));
    kt_stack_frame frame = kt_stack_frame_at(&trace->tables, node.frame);
    assert_contains(frame.file, file);
    assert_int_equal(frame.line, line);
}

static void scopes_give_their_file_and_line(void **state)
{
    (void)state;
    start("sites.ktrace");
    const char *const lookalike = "\036not\036a line\036";
    const uint32_t first_line = __LINE__ + 1;
    KT_SCOPE(profiler, "block") {
        KT_SCOPE_GUARD(profiler, "guard");
        kt_end(kt_begin(profiler, lookalike));
        kt_end(kt_begin_static(profiler, "static"));
        kt_end(kt_begin_static(profiler, NULL));
        kt_end((kt_begin)(profiler, "function"));
    }
    kt_trace *trace = stop("sites.ktrace");
    const char *const names[] = {"block", "guard", lookalike, "static", "(unnamed)", "function"};
    assert_int_equal(trace->host.count, KT_COUNT(names));
    for (size_t i = 0; i < KT_COUNT(names); i++)
        assert_string_equal(kt_event_name(trace, &trace->host.items[i]), names[i]);
    for (size_t i = 0; i < KT_COUNT(names) - 1; i++)
        assert_site(trace, &trace->host.items[i], "tests/core/host_scopes.c", first_line + i);
    assert_int_equal(kt_event_stack(trace, &trace->host.items[KT_COUNT(names) - 1]), 0);
    kt_trace_destroy(trace);
}

/* Such a name is in a shared library, which may be unloaded. */
static void a_file_outside_the_executable_is_copied(void **state)
{
    (void)state;
    start("copied.ktrace");
    char file[1000] = "first.c";
    kt_end(kt_begin_static_at_(profiler, "a", file, 7));
    kt_format(file, sizeof file, "other.c");
    kt_end(kt_begin_at_(profiler, "b", file, 7));
    memset(file, 'x', sizeof file - 1);
    kt_end(kt_begin_at_(profiler, "too long", file, 7));
    kt_trace *trace = stop("copied.ktrace");
    assert_site(trace, &trace->host.items[0], "first.c", 7);
    assert_site(trace, &trace->host.items[1], "other.c", 7);
    assert_string_equal(kt_event_name(trace, &trace->host.items[2]), "too long");
    assert_int_equal(kt_event_stack(trace, &trace->host.items[2]), 0);
    kt_trace_destroy(trace);
}

static void scopes_are_on_the_host_clock(void **state)
{
    (void)state;
    start("host.ktrace");
    kt_set_thread_name(profiler, "render");
    char label[16] = "copied";
    int64_t before_ns = kt_now_ns();
    kt_scope outer = kt_begin(profiler, label);
    kt_format(label, sizeof label, "changed");
    int64_t inside_ns = kt_now_ns();
    kt_scope_set_type(outer, KT_TYPE_COMPILE);
    assert_int_equal(leave_early(), 1);
    kt_sleep_ns(30 * KT_MILLISECOND);
    int64_t ending_ns = kt_now_ns();
    kt_end(outer);
    int64_t after_ns = kt_now_ns();
    kt_enable_timer(profiler, false);
    KT_SCOPE(profiler, "off")
        kt_end(kt_begin(profiler, "off"));

    kt_trace *trace = stop("host.ktrace");
    assert_int_equal(trace->host.count, 2);
    const kt_event *event = &trace->host.items[0];
    assert_string_equal(kt_event_name(trace, event), "copied");
    assert_in_range(event->start_ns, before_ns - 1000, inside_ns + 1000);
    assert_in_range(event->end_ns, ending_ns - 1000, after_ns + 1000);
    assert_string_equal(kt_detail_text(&trace->tables, event->detail, KT_KEY_TYPE), "compile");
    assert_string_equal(kt_event_track(trace, event)->name, "render");
    assert_int_equal(diagnostics.count, 0);
    kt_trace_destroy(trace);
}

static void misuse_gives_diagnostics(void **state)
{
    (void)state;
    start("misuse.ktrace");
    kt_scope stale = kt_begin_static(profiler, "once");
    kt_end(stale);
    kt_end(stale);
    assert_contains(diagnostics.message, "once");
    kt_scope fresh = kt_begin_static(profiler, "fresh");
    kt_end(stale);
    assert_contains(diagnostics.message, "stale");
    kt_scope_set_work(stale, &(kt_work){.operations = 1});
    assert_int_equal(diagnostics.id, KT_DIAGNOSTIC_MISUSE);
    kt_end(fresh);
    kt_begin(profiler, "open at the end");
    kt_end(kt_begin(NULL, "no profiler"));
    kt_trace *trace = stop("misuse.ktrace");
    assert_contains(diagnostics.message, "open at the end");
    assert_int_equal(diagnostics.count, 4);
    assert_int_equal(trace->host.count, 2);
    assert_int_equal(sum_marks(trace, KT_EVENT_INVALID), 1);
    kt_trace_destroy(trace);

    assert_int_equal(kt_profiler_create(&(kt_profiler_desc){0}, &profiler), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_profiler_create(&KT_DESC(kt_profiler_desc, .output = test_path("no/folder")), &profiler),
                     KT_ERROR_IO);
    assert_contains(kt_last_error(), "no/folder: No such file");
}

static void *record_scopes(void *unused)
{
    for (int i = 0; i < SCOPES_EACH / 2; i++)
        KT_SCOPE(profiler, "outer")
            kt_end(kt_begin(profiler, "inner"));
    return unused;
}

static void sixty_four_threads_lose_nothing(void **state)
{
    (void)state;
    start("threads.ktrace");
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, record_scopes, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    kt_trace *trace = stop("threads.ktrace");
    assert_int_equal(trace->host.count, THREADS * SCOPES_EACH);
    assert_int_equal(trace->tracks.count, 1 + THREADS);
    const kt_event *outer[1 + THREADS] = {0};
    KT_EACH(event, &trace->host) {
        if (strcmp(kt_event_name(trace, event), "outer") == 0)
            outer[event->track] = event;
        else
            assert_true(outer[event->track] && event->end_ns <= outer[event->track]->end_ns);
    }
    kt_trace_destroy(trace);
}

static void a_full_buffer_drops_and_counts(void **state)
{
    (void)state;
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .output = test_path("full.ktrace"), .buffer_bytes = 1,
                                          .log = catch_into(&diagnostics)),
                                 &profiler));
    kt_lock(&profiler->threads_lock); /* as a writer stuck on a slow disk would */
    for (int i = 0; i < 20; i++)
        record_scopes(NULL);
    kt_unlock(&profiler->threads_lock);
    kt_trace *trace = stop("full.ktrace");
    assert_in_range(trace->host.count, 500, 2000);
    assert_int_equal(trace->host.count + (size_t)sum_marks(trace, KT_EVENT_DROPPED), 20 * SCOPES_EACH);
    assert_int_equal(diagnostics.id, KT_DIAGNOSTIC_DROPPED);
    kt_trace_destroy(trace);
}

static void two_profilers_never_share_a_file(void **state)
{
    (void)state;
    start("shared.ktrace");
    kt_profiler *other;
    assert_ok(kt_profiler_create(
        &KT_DESC(kt_profiler_desc, .output = test_path("shared.ktrace"), .log = catch_into(&diagnostics)), &other));
    kt_end(kt_begin(profiler, "first"));
    kt_end(kt_begin(other, "second"));
    kt_profiler_destroy(other);
    kt_trace *trace = stop("shared.ktrace");
    assert_true(trace->host.count == 1 && count_events(trace, KT_EVENT_HOST_SCOPE, "first"));
    kt_trace_destroy(trace);
    assert_ok(kt_trace_open(strrchr(diagnostics.message, ' ') + 1, &trace));
    assert_int_equal(count_events(trace, KT_EVENT_HOST_SCOPE, "second"), 1);
    kt_trace_destroy(trace);
}

static int status_of(void (*child)(void))
{
    test_path("");
    (void)fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        child();
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status;
}

static void use_the_inherited_profiler(void)
{
    for (int i = 0; i < 10; i++)
        record_scopes(NULL);
    kt_end_frame(profiler);
    kt_flush(profiler);
    kt_profiler_destroy(profiler);
    _exit(0);
}

static void a_forked_child_leaves_the_parents_trace_alone(void **state)
{
    (void)state;
    start("fork.ktrace");
    kt_end(kt_begin(profiler, "parent"));
    assert_int_equal(status_of(use_the_inherited_profiler), 0);
    kt_trace *trace = stop("fork.ktrace");
    assert_true(trace->host.count == 1 && trace->marks.count == 0);
    kt_trace_destroy(trace);
}

static void exit_without_destroying(void)
{
    setenv("KERNTIME_OUTPUT", test_path("exit.ktrace"), 1);
    kt_profiler_create(NULL, &profiler);
    record_scopes(NULL);
    exit(0);
}

static void die_a_second_later(void)
{
    start("kill.ktrace");
    record_scopes(NULL);
    kt_sleep_ns(KT_SECOND);
    (void)raise(SIGKILL);
}

static void the_trace_survives_exit_and_sigkill(void **state)
{
    (void)state;
    assert_int_equal(status_of(exit_without_destroying), 0);
    kt_trace *trace = stop("exit.ktrace");
    assert_true(trace->host.count == SCOPES_EACH && trace->marks.count == 0);
    kt_trace_destroy(trace);

    assert_int_equal(WTERMSIG(status_of(die_a_second_later)), SIGKILL);
    trace = stop("kill.ktrace");
    assert_int_equal(trace->host.count, SCOPES_EACH);
    assert_contains(kt_event_name(trace, event_named(trace, KT_EVENT_NOTE, NULL)), "killed");
    kt_trace_destroy(trace);
}

static void fill_the_disk(void)
{
    start("disk.ktrace");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, 10000});
    for (int i = 0; i < 50; i++) {
        record_scopes(NULL);
        kt_flush(profiler);
    }
    stop_scripted(NULL);
    _exit(diagnostics.count == 1 && strstr(diagnostics.message, "File too large") ? 0 : 1);
}

static void a_full_disk_stops_the_recording_and_not_the_program(void **state)
{
    (void)state;
    assert_int_equal(status_of(fill_the_disk), 0);
    kt_trace *trace = stop("disk.ktrace");
    assert_in_range(trace->host.count, SCOPES_EACH, 49 * SCOPES_EACH);
    assert_true(sum_marks(trace, KT_EVENT_NOTE) > 0);
    kt_trace_destroy(trace);
}

static _Thread_local bool is_out_of_memory;

static void *reallocate_or_exit(void *user, void *memory, size_t size)
{
    (void)user;
    if (size && is_out_of_memory) {
        is_out_of_memory = false;
        exit(7);
    }
    if (size)
        return realloc(memory, size);
    free(memory);
    return NULL;
}

static void destroy_at_exit(void)
{
    kt_profiler_destroy(profiler);
}

static void exit_inside_end_frame(void)
{
    alarm(20);
    (void)atexit(destroy_at_exit);
    kt_profiler_create(
        &KT_DESC(kt_profiler_desc, .output = test_path("callback.ktrace"), .allocator.reallocate = reallocate_or_exit),
        &profiler);
    is_out_of_memory = true;
    kt_end_frame(profiler);
    _exit(0);
}

static void an_exit_from_a_callback_does_not_hang(void **state)
{
    (void)state;
    int status = status_of(exit_inside_end_frame);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    kt_trace *trace = stop("callback.ktrace");
    assert_int_equal(event_named(trace, KT_EVENT_NOTE, NULL)->value, 1);
    kt_trace_destroy(trace);
}

static void the_writer_goes_on_while_the_program_collects(void **state)
{
    (void)state;
    start("busy.ktrace");
    const char *path = test_path("busy.ktrace");
    int64_t empty_size = kt_file_size(path);
    kt_lock(&profiler->collect_lock);
    for (int i = 0; i < 40000; i++)
        kt_set_counter(profiler, "level", i);
    for (int i = 0; i < 1000 && kt_file_size(path) == empty_size; i++)
        kt_sleep_ns(10 * KT_MILLISECOND);
    int64_t size = kt_file_size(path);
    kt_unlock(&profiler->collect_lock);
    assert_true(size > empty_size);
}

static void a_label_that_was_cut_still_finds_its_statistics(void **state)
{
    (void)state;
    start("long.ktrace");
    static char label[2 * KT_LABEL_LIMIT];
    memset(label, 'x', sizeof label - 1);
    kt_end(kt_begin(profiler, label));
    kt_end(kt_begin_static(profiler, label));
    kt_flush(profiler);
    kt_times times;
    kt_get_statistics(profiler, label, NULL, &times);
    assert_int_equal(times.count, 2);
}

static void *record_one_scope(void *unused)
{
    kt_end(kt_begin(profiler, "task"));
    return unused;
}

static void threads_that_have_exited_give_their_room_back(void **state)
{
    (void)state;
    assert_ok(kt_profiler_create(&KT_DESC(kt_profiler_desc, .buffer_bytes = 128 << 10), &profiler));
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, record_one_scope, NULL), 0);
        pthread_join(thread, NULL);
        kt_flush(profiler);
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 100);
}

static void *leave_two_open(void *unused)
{
    kt_begin(profiler, "published");
    record_one_scope(NULL);
    kt_begin(profiler, "unpublished");
    return unused;
}

static void scopes_left_open_on_another_thread_are_counted(void **state)
{
    (void)state;
    start("open.ktrace");
    kt_flush(profiler); /* reaps, so that the thread is taken to be alive for a second */
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, leave_two_open, NULL), 0);
    pthread_join(thread, NULL);
    kt_trace *trace = stop("open.ktrace");
    assert_int_equal(sum_marks(trace, KT_EVENT_INVALID), 2);
    kt_trace_destroy(trace);
}

static void host_times_stay_right_after_a_suspend(void **state)
{
    (void)state;
    kt_clock clock = kt_clock_start((kt_time_source){0});
    kt_sleep_ns(110 * KT_MILLISECOND);
    double ns_per_tick = kt_clock_scale(&clock).ns_per_tick;
    const int64_t jumps[] = {1000 * KT_SECOND, -1000 * KT_SECOND};
    for (size_t i = 0; i < KT_COUNT(jumps); i++) {
        kt_clock resumed = clock;
        resumed.first_ticks += (uint64_t)jumps[i];
        assert_near(kt_clock_scale(&resumed).ns_per_tick, ns_per_tick, ns_per_tick / 1000);
    }
}

static void long_metadata_on_many_scopes_is_written(void **state)
{
    (void)state;
    start("metadata.ktrace");
    static char text[KT_LABEL_LIMIT];
    memset(text, 'x', sizeof text - 1);
    kt_lock(&profiler->threads_lock); /* so that they arrive at once */
    for (uint64_t i = 1; i <= 2000; i++) {
        kt_scope scope = kt_begin(profiler, "work");
        kt_scope_set_metadata(scope, "source", text);
        kt_scope_set_work(scope, &(kt_work){.operations = i});
        kt_end(scope);
    }
    kt_unlock(&profiler->threads_lock);
    kt_trace *trace = stop("metadata.ktrace");
    assert_int_equal(trace->host.count, 2000);
    kt_trace_destroy(trace);

    kt_buffer bytes = {0};
    assert_ok(kt_read_file(test_path("metadata.ktrace"), SIZE_MAX, &bytes));
    kt_chunk_header header;
    for (size_t at = 0; at < bytes.size; at += KT_CHUNK_HEADER_SIZE + header.packed_size) {
        assert_true(kt_chunk_header_read((const unsigned char *)bytes.bytes + at, &header));
        assert_in_range(header.unpacked_size, 1, 1 << 20);
    }
    kt_buffer_free(&bytes);
}

static void *meddle(void *scope)
{
    kt_scope_set_type(*(kt_scope *)scope, KT_TYPE_KERNEL);
    kt_end(*(kt_scope *)scope);
    return NULL;
}

static void another_thread_cannot_end_a_scope(void **state)
{
    (void)state;
    start("moved.ktrace");
    kt_scope scope = kt_begin(profiler, "moved");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, meddle, &scope), 0);
    record_scopes(NULL);
    pthread_join(thread, NULL);
    kt_end(scope);
    assert_int_equal(diagnostics.count, 1);
    assert_contains(diagnostics.message, "thread that began it");
    kt_trace *trace = stop("moved.ktrace");
    assert_int_equal(trace->host.count, SCOPES_EACH + 1);
    kt_trace_destroy(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(scopes_are_on_the_host_clock),
        SCRIPTED(scopes_give_their_file_and_line),
        SCRIPTED(a_file_outside_the_executable_is_copied),
        SCRIPTED(misuse_gives_diagnostics),
        SCRIPTED(sixty_four_threads_lose_nothing),
        SCRIPTED(a_full_buffer_drops_and_counts),
        SCRIPTED(two_profilers_never_share_a_file),
        SCRIPTED(a_forked_child_leaves_the_parents_trace_alone),
        SCRIPTED(the_trace_survives_exit_and_sigkill),
        SCRIPTED(a_full_disk_stops_the_recording_and_not_the_program),
        SCRIPTED(an_exit_from_a_callback_does_not_hang),
        SCRIPTED(the_writer_goes_on_while_the_program_collects),
        SCRIPTED(a_label_that_was_cut_still_finds_its_statistics),
        SCRIPTED(threads_that_have_exited_give_their_room_back),
        SCRIPTED(scopes_left_open_on_another_thread_are_counted),
        SCRIPTED(host_times_stay_right_after_a_suspend),
        SCRIPTED(long_metadata_on_many_scopes_is_written),
        SCRIPTED(another_thread_cannot_end_a_scope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
