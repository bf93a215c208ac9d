/* The allocator hook: failing every allocation in turn, and memory that stays flat. */
#include "scripted.h"

#include <malloc.h>
#include <stdlib.h>

static _Atomic int64_t live_bytes, calls, failing_call;
static bool keeps_failing;

static void *counting_reallocate(void *user, void *memory, size_t size)
{
    (void)user;
    int64_t call = size ? ++calls : 0;
    if (call && failing_call && (keeps_failing ? call >= failing_call : call == failing_call))
        return NULL;
    live_bytes -= (int64_t)malloc_usable_size(memory);
    if (!size) {
        free(memory);
        return NULL;
    }
    memory = realloc(memory, size);
    live_bytes += (int64_t)malloc_usable_size(memory);
    return memory;
}

static void check_times(const kt_scope_result *scope)
{
    for (; scope; scope = scope->next_sibling) {
        if (scope->timing == KT_TIMING_VALID && strcmp(scope->label, "leaf") == 0)
            assert_int_equal(gpu_ns(scope), 100);
        check_times(scope->first_child);
    }
}

static void use_everything(void)
{
    for (int number = 0; number < 3; number++) {
        KT_SCOPE(profiler, "frame") {
            kt_scope outer = fake_begin(fake, 1, "outer");
            kt_scope_set_metadata(outer, "key", "value");
            for (int i = 0; i < 70; i++)
                leaf(1, "leaf", 100);
            fake_end(fake, 2, fake_begin_in(fake, 2, outer, "child"));
            fake_end(fake, 1, outer);
            run(1);
            run(2);
        }
        kt_track_allocation(profiler, KT_MEMORY_DEVICE, (uint64_t)number, 10, "tag");
        kt_set_counter(profiler, "counter", number);
        kt_end_frame(profiler);
        for (const kt_frame *frame; kt_poll_frame(profiler, &frame) == KT_OK;)
            check_times(frame->first_scope);
        kt_flush(profiler);
    }
}

static void every_allocation_may_fail(void **state)
{
    (void)state;
    for (unsigned variant = 0; variant < 4; variant++) {
        keeps_failing = variant & 1;
        int64_t call = 0;
        do {
            calls = 0;
            failing_call = ++call;
            now_ns = KT_SECOND;
            kt_profiler_desc desc =
                KT_DESC(kt_profiler_desc, .allocator = {counting_reallocate, NULL}, .log = catch_into(&diagnostics));
            kt_status status =
                kt_profiler_create_with(&desc, (kt_profiler_options){.time = fake_time(&now_ns)}, &profiler);
            if (status == KT_OK)
                status = fake_create(profiler, &(fake_desc){.runs_as_recorded = variant & 2}, &fake);
            if (status == KT_OK)
                use_everything();
            else
                assert_int_equal(status, KT_ERROR_MEMORY);
            stop_scripted(NULL);
            assert_int_equal(live_bytes, 0);
        } while (calls >= call);
        assert_true(call > 100);
    }
    failing_call = 0;
}

static void a_million_frames_leave_memory_flat(void **state)
{
    (void)state;
    start_scripted((kt_profiler_desc){.allocator = {counting_reallocate, NULL}, .history_bytes = 4096}, (fake_desc){0});
    int64_t early_bytes = 0;
    for (int number = 0; number < 1000000; number++) {
        leaf(1 + (uint64_t)number % 50, "work", 100);
        run(1 + (uint64_t)number % 50);
        finish_frame();
        if (number % 5000 == 0)
            kt_flush(profiler);
        if (number == 100000)
            early_bytes = live_bytes;
    }
    assert_int_equal(kt_get_tally(profiler, KT_TALLY_VALID), 1000000);
    assert_near(live_bytes, early_bytes, 1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCRIPTED(every_allocation_may_fail),
                                       SCRIPTED(a_million_frames_leave_memory_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
