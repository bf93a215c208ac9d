/* Scopes whose block is left early, whose label goes away, or that never end. */
#include "scripted.h"

#include <dlfcn.h>
#include <kerntime/metrics.h>
#include <malloc.h>
#include <stdlib.h>

#define LEAKS 1000000

static _Atomic size_t allocated_bytes;

static void *count_bytes(void *user, void *memory, size_t size)
{
    (void)user;
    allocated_bytes -= malloc_usable_size(memory);
    if (!size) {
        free(memory);
        return NULL;
    }
    memory = realloc(memory, size);
    allocated_bytes += malloc_usable_size(memory);
    return memory;
}

static void start(void)
{
    start_scripted((kt_profiler_desc){.allocator = {count_bytes, NULL}}, (fake_desc){0});
}

static kt_times host_times(const char *label)
{
    kt_times times;
    kt_flush(profiler);
    kt_get_statistics(profiler, label, NULL, &times);
    return times;
}

static void a_guard_ends_with_its_block(void **state)
{
    (void)state;
    start();
    int turn = 0;
    for (; turn < 10; turn++) {
        now_ns += 1000;
        KT_SCOPE_GUARD(profiler, "turn");
        now_ns += 10;
        if (turn == 1)
            continue;
        if (turn == 3)
            break;
        now_ns += 100;
    }
    now_ns += 1000;
    assert_int_equal(turn, 3);
    assert_int_equal(host_times("turn").count, 4);
    assert_int_equal(host_times("turn").total_ns, 240);
    assert_int_equal(diagnostics.count, 0);
}

/* The plug-ins differ only in their text, so the second tends to get the first one's addresses. */
static void labels_outlive_their_plug_in(void **state)
{
    (void)state;
    start();
    kt_scope (*work)(kt_profiler *);
    const char *const paths[] = {FIRST_PLUG_IN, OTHER_PLUG_IN};
    for (size_t i = 0; i < KT_COUNT(paths); i++) {
        void *plug_in = dlopen(paths[i], RTLD_NOW);
        assert_non_null(plug_in);
        *(void **)&work = dlsym(plug_in, "work");
        kt_scope left_open = work(profiler);
        kt_recorder *list = fake_recorder(fake, 1);
        const char *gpu_label = dlsym(plug_in, "gpu_label");
        kt_scope on_gpu = kt_recorder_handle(
            list, kt_recorder_begin(list, kt_static_label(gpu_label, NULL, 0), 0, KT_SLOT_TIMER_OFF));
        assert_int_equal(dlclose(plug_in), 0);
        kt_end(left_open);
        fake_end(fake, 1, on_gpu);
    }
    run(1);
    const kt_scope_result *scope = finish_frame()->first_scope;
    assert_string_equal(scope->label, "first on the GPU");
    assert_string_equal(scope->next_sibling->label, "other on the GPU");
    const char *const labels[] = {"first block", "other block", "first left open", "other left open"};
    for (size_t i = 0; i < KT_COUNT(labels); i++)
        assert_int_equal(host_times(labels[i]).count, 1);
}

static void a_plug_in_stays_under_its_profilers_threads(void **state)
{
    (void)state;
    start();
    void *plug_in = dlopen(WHOLE_PLUG_IN, RTLD_NOW);
    assert_non_null(plug_in);
    kt_profiler *(*own_profiler)(void);
    *(void **)&own_profiler = dlsym(plug_in, "own_profiler");
    assert_non_null(own_profiler());
    assert_int_equal(dlclose(plug_in), 0);
    assert_non_null(dlopen(WHOLE_PLUG_IN, RTLD_NOW | RTLD_NOLOAD));
}

static void leaked_host_scopes_take_bounded_memory(void **state)
{
    (void)state;
    start();
    kt_scope whole = kt_begin(profiler, "whole");
    for (int i = 1; i <= LEAKS; i++) {
        kt_begin(profiler, "leaked");
        if (i % 10000 == 0) {
            kt_end(kt_begin(profiler, "later"));
            kt_flush(profiler);
        }
    }
    assert_in_range(allocated_bytes, 0, 32 << 20);
    kt_end(whole);
    assert_int_equal(host_times("whole").count, 1);
    assert_int_equal(host_times("later").count, LEAKS / 10000);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), LEAKS);
    assert_int_equal(diagnostics.count, 1);
    assert_contains(diagnostics.message, "\"leaked\" was never ended");
}

static void leaked_gpu_scopes_take_bounded_memory(void **state)
{
    (void)state;
    start();
    const int count = 8 * KT_DEPTH_LIMIT;
    kt_enable_timer(profiler, false);
    for (int i = 0; i < count; i++)
        fake_begin(fake, 1, "leaked");
    run(1);
    kt_flush(profiler);
    assert_in_range(allocated_bytes, 0, 160 << 20);
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_INVALID), count - KT_DEPTH_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(a_guard_ends_with_its_block),
        SCRIPTED(labels_outlive_their_plug_in),
        SCRIPTED(a_plug_in_stays_under_its_profilers_threads),
        SCRIPTED(leaked_host_scopes_take_bounded_memory),
        SCRIPTED(leaked_gpu_scopes_take_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
