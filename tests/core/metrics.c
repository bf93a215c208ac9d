/* Samples, statistics, profiles, memory tracking, timers and the formulas. */
#include "base/os/format.h"
#include "scripted.h"

#include <kerntime/formulas.h>
#include <math.h>
#include <stdlib.h>

static void start(void)
{
    start_scripted((kt_profiler_desc){0}, (fake_desc){0});
}

static void add_sample(const char *label, int64_t ms)
{
    assert_ok(kt_add_sample(profiler, &KT_DESC(kt_sample_desc, .label = label, .duration_ns = ms * KT_MILLISECOND)));
}

static void statistics_roll(void **state)
{
    (void)state;
    start();
    add_sample("copy", 10);
    add_sample("copy", 20);
    add_sample("copy", 15);
    kt_times gpu;
    kt_times host;
    kt_get_statistics(profiler, "copy", &gpu, &host);
    assert_true(gpu.count == 0 && gpu.mean_ns == KT_ABSENT);
    const int64_t expected[] = {3, 45000000, 15000000, 15000000, 10000000, 15000000, 20000000, 20000000, 20000000};
    assert_memory_equal(&host, expected, sizeof expected);

    for (int ms = 1; ms <= 1000; ms++) {
        char unique[32];
        kt_format(unique, sizeof unique, "once %d", ms);
        add_sample(unique, 1);
        add_sample(unique + 1, 1);
        add_sample("copy", ms);
    }
    kt_get_statistics(profiler, "copy", NULL, &host);
    assert_int_equal(host.count, 1003);
    assert_int_equal(host.min_ns, (1001 - KT_STATISTICS_WINDOW) * KT_MILLISECOND);
    assert_int_equal(host.p50_ns, 936 * KT_MILLISECOND);
    assert_int_equal(host.p99_ns, 999 * KT_MILLISECOND);
}

static void profiles_give_ratios_only_where_they_are_measured(void **state)
{
    (void)state;
    start();
    kt_scope scope = fake_begin(fake, 1, "blur");
    kt_scope_set_work(scope,
                      &(kt_work){.groups = {12}, .bytes_read = 300000, .bytes_written = 200000, .operations = 1000000});
    kt_scope_set_pool_use(scope, 3, 1);
    fake_work(fake, 1, 1000);
    now_ns += 70;
    fake_end(fake, 1, scope);
    leaf(1, "bare", 5);
    run(1);
    kt_profiles *profiles;
    assert_ok(kt_get_profiles(profiler, &profiles));
    const kt_profile *blur = profiles->items[0];
    assert_string_equal(blur->label, "blur");
    assert_true(blur->gpu_ns == 1000 && blur->host_ns == 70);
    assert_near(blur->gigabytes_per_second, 500, 1e-9);
    assert_near(blur->workgroup_utilisation, 0.75, 0);
    assert_near(blur->pool_hit_rate, 0.75, 0);
    assert_true(isnan(blur->compute_efficiency) && isnan(blur->bandwidth_utilisation));
    assert_true(isnan(profiles->items[1]->gigabytes_per_second) && isnan(profiles->items[1]->pool_hit_rate));
    kt_profiles_destroy(profiles);

    assert_int_equal(kt_set_peaks(profiler, NAN, 1), KT_ERROR_ARGUMENT);
    assert_ok(kt_set_peaks(profiler, 1000e9, 5000e9));
    assert_ok(kt_get_profiles(profiler, &profiles));
    assert_near(profiles->items[0]->bandwidth_utilisation, 0.5, 1e-12);
    assert_near(profiles->items[0]->compute_efficiency, 0.2, 1e-12);
    kt_profiles_destroy(profiles);
}

static void the_list_of_profiles_is_bounded_and_clears(void **state)
{
    (void)state;
    start();
    for (int ms = 0; ms < KT_PROFILE_LIMIT + 10; ms++)
        add_sample("sample", ms);
    kt_profiles *profiles;
    assert_ok(kt_get_profiles(profiler, &profiles));
    assert_true(profiles->count == KT_PROFILE_LIMIT && profiles->forgotten_count == 10);
    assert_true(profiles->items[0]->host_ns == 10 * KT_MILLISECOND && profiles->items[0]->gpu_ns == KT_ABSENT);
    kt_profiles_destroy(profiles);

    kt_clear_profiles(profiler);
    assert_ok(kt_get_profiles(profiler, &profiles));
    assert_int_equal(profiles->count, 0);
    kt_profiles_destroy(profiles);
    kt_trace *trace = snapshot();
    assert_int_equal(trace->host.count, 0);
    kt_trace_destroy(trace);
}

static void samples_counters_and_metadata_reach_the_trace(void **state)
{
    (void)state;
    start();
    assert_ok(kt_add_sample(profiler, &KT_DESC(kt_sample_desc, .label = "upload", .type = KT_TYPE_TRANSFER,
                                               .duration_ns = 7, .metadata = (const char *[]){"asset", "rock", NULL})));
    assert_int_equal(kt_add_sample(profiler, &KT_DESC(kt_sample_desc, .label = "x", .duration_ns = -1)),
                     KT_ERROR_ARGUMENT);
    kt_set_counter(profiler, "triangles", 2.5);
    kt_set_counter(profiler, "triangles", NAN);
    kt_set_metadata(profiler, "scene", "sponza");
    kt_trace *trace = snapshot();
    const kt_event *sample = event_named(trace, KT_EVENT_EXTERNAL, "upload");
    assert_int_equal(kt_event_duration_ns(sample), 7);
    assert_string_equal(kt_detail_text(&trace->tables, sample->detail, KT_KEY_TYPE), "transfer");
    kt_key asset = kt_interner_find(&trace->tables.strings, "user.asset", 10);
    assert_string_equal(kt_detail_text(&trace->tables, sample->detail, asset), "rock");
    assert_int_equal(count_events(trace, KT_EVENT_COUNTER, "triangles"), 1);
    assert_near(event_named(trace, KT_EVENT_COUNTER, "triangles")->real, 2.5, 0);
    const kt_event *scene = event_named(trace, KT_EVENT_METADATA, "scene");
    assert_string_equal(kt_detail_text(&trace->tables, scene->detail, KT_KEY_VALUE), "sponza");
    assert_int_equal(diagnostics.count, 1);
    kt_trace_destroy(trace);
}

static void memory_adds_up(void **state)
{
    (void)state;
    start();
    assert_ok(kt_track_memory(profiler, KT_MEMORY_DEVICE, 1000, 0));
    assert_ok(kt_track_memory(profiler, KT_MEMORY_DEVICE, 500, 200));
    assert_ok(kt_track_memory(profiler, KT_MEMORY_DEVICE, 0, 800));
    assert_int_equal(kt_track_memory(profiler, KT_MEMORY_DEVICE, 0, 501), KT_ERROR_ARGUMENT);
    assert_ok(kt_track_allocation(profiler, KT_MEMORY_PINNED, 1, 600, NULL));
    kt_memory_usage usage;
    assert_ok(kt_get_memory_usage(profiler, KT_MEMORY_DEVICE, &usage));
    assert_true(usage.allocated_bytes == 1500 && usage.freed_bytes == 1000);
    assert_true(usage.current_bytes == 500 && usage.peak_bytes == 1500);
    assert_ok(kt_get_memory_usage(profiler, KT_MEMORY_ALL, &usage));
    assert_true(usage.current_bytes == 1100 && usage.peak_bytes == 1500); /* not the sum of the kinds' peaks */
    assert_true(usage.size_histogram[8] == 1 && usage.size_histogram[9] == 2);
    kt_trace *trace = snapshot();
    assert_int_equal(sum_marks(trace, KT_EVENT_MEMORY), 1100);
    kt_trace_destroy(trace);

    assert_ok(kt_track_allocation(profiler, KT_MEMORY_UNIFIED, 2, 70, NULL));
    assert_ok(kt_track_free(profiler, 2));
    assert_ok(kt_get_memory_usage(profiler, KT_MEMORY_UNIFIED, &usage));
    assert_true(usage.current_bytes == 0 && usage.peak_bytes == 70 && usage.free_count == 1);
}

static void list_allocation(void *list, const kt_allocation *allocation)
{
    kt_print(list, "%s=%d ", allocation->tag, (int)allocation->bytes);
}

static void count_crossing(void *crossings, uint64_t bytes)
{
    kt_memory_usage usage;
    assert_ok(kt_get_memory_usage(profiler, KT_MEMORY_DEVICE, &usage));
    assert_int_equal(usage.current_bytes, bytes);
    ++*(int *)crossings;
}

static void leaks_are_listed_and_pressure_fires_once_for_each_crossing(void **state)
{
    (void)state;
    start();
    int crossings = 0;
    assert_ok(kt_set_memory_pressure(profiler, KT_MEMORY_DEVICE, 100, count_crossing, &crossings));
    assert_ok(kt_track_allocation(profiler, KT_MEMORY_DEVICE, 1, 60, "a"));
    assert_ok(kt_track_allocation(profiler, KT_MEMORY_DEVICE, 2, 50, "b"));
    assert_ok(kt_track_allocation(profiler, KT_MEMORY_DEVICE, 3, 5, "c"));
    assert_int_equal(crossings, 1);
    assert_int_equal(kt_track_allocation(profiler, KT_MEMORY_DEVICE, 3, 5, "again"), KT_ERROR_ARGUMENT);
    assert_ok(kt_track_free(profiler, 1));
    assert_int_equal(kt_track_free(profiler, 1), KT_ERROR_ARGUMENT);
    assert_ok(kt_track_allocation(profiler, KT_MEMORY_DEVICE, 1, 70, "d"));
    assert_int_equal(crossings, 2);
    assert_ok(kt_track_free(profiler, 3));
    kt_buffer list = {0};
    kt_visit_allocations(profiler, list_allocation, &list);
    assert_string_equal(kt_buffer_text(&list), "d=70 b=50 ");
    kt_buffer_free(&list);
}

static void a_timer_is_a_plain_value(void **state)
{
    (void)state;
    start();
    kt_timer timer = kt_timer_create("step");
    kt_timer unset = timer;
    assert_int_equal(kt_add_timer(profiler, &unset, NULL), KT_ERROR_ARGUMENT);
    assert_ok(kt_timer_record(&timer, 0));
    assert_true(timer.is_set && !unset.is_set);
    assert_ok(kt_timer_record(&timer, 0.25));
    assert_int_equal(kt_timer_record(&timer, -1), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_timer_record(&timer, NAN), KT_ERROR_ARGUMENT);
    assert_int_equal(kt_timer_stop(&timer), KT_ERROR_ARGUMENT);

    char text[64] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    assert_ok(kt_timer_print(&timer, file));
    assert_ok(kt_timer_print(&unset, file));
    assert_int_equal(fclose(file), 0);
    assert_string_equal(text, "step: 250 ms\nstep: not measured\n");

    assert_ok(kt_add_timer(profiler, &timer, KT_TYPE_KERNEL));
    kt_times host;
    kt_get_statistics(profiler, "step", NULL, &host);
    assert_int_equal(host.last_ns, 250 * KT_MILLISECOND);

    kt_timer_start(&timer);
    kt_sleep_ns(2 * KT_MILLISECOND);
    assert_ok(kt_timer_stop(&timer));
    assert_true(timer.elapsed_seconds > 0.0019);
    leaf(1, "work", 4000);
    run(1);
    assert_ok(kt_timer_record_scope(&timer, finish_frame()->first_scope));
    assert_near(timer.elapsed_seconds, 4e-6, 1e-15);
}

static void formulas_give_the_worked_values(void **state)
{
    (void)state;
    assert_near(kt_gigabytes_per_second(3000000000, 1.5), 2, 0);
    assert_true(isnan(kt_gigabytes_per_second(1, 0)));
    kt_roofline low = kt_roofline_at(0.5, 1000, 5000);
    kt_roofline high = kt_roofline_at(10, 1000, 5000);
    assert_true(low.is_memory_bound && low.attainable == 500 && low.ridge == 5);
    assert_true(!high.is_memory_bound && high.attainable == 5000);

    kt_occupancy_desc kernel =
        KT_DESC(kt_occupancy_desc, .group_threads = 256, .thread_registers = 32, .max_threads = 2048, .max_groups = 32,
                .registers = 65536, .shared_bytes = 228 << 10);
    assert_near(kt_occupancy(&kernel), 1, 0);
    kernel.thread_registers = 65; /* rounds up to 72, so three groups fit */
    assert_near(kt_occupancy(&kernel), 0.375, 0);
    kernel.group_shared_bytes = 120 << 10;
    assert_near(kt_occupancy(&kernel), 0.125, 0);
    assert_true(isnan(kt_occupancy(NULL)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED(statistics_roll),
        SCRIPTED(profiles_give_ratios_only_where_they_are_measured),
        SCRIPTED(the_list_of_profiles_is_bounded_and_clears),
        SCRIPTED(samples_counters_and_metadata_reach_the_trace),
        SCRIPTED(memory_adds_up),
        SCRIPTED(leaks_are_listed_and_pressure_fires_once_for_each_crossing),
        SCRIPTED(a_timer_is_a_plain_value),
        SCRIPTED(formulas_give_the_worked_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
