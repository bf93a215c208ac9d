/* A program built against another release passes descs of another size, and may get statuses that it does not know. */
#include "support/test.h"

#include <kerntime/formulas.h>
#include <kerntime/kerntime.h>

#define KERNEL .group_threads = 32, .max_threads = 2048, .max_groups = 32

static void fields_past_an_older_descs_end_take_their_defaults(void **state)
{
    (void)state;
    kt_occupancy_desc desc = KT_DESC(kt_occupancy_desc, KERNEL, .warp_size = 64);
    assert_near(kt_occupancy(&desc), 1, 0);
    desc.size = offsetof(kt_occupancy_desc, warp_size);
    assert_near(kt_occupancy(&desc), 0.5, 0);
}

static void fields_of_a_newer_desc_are_passed_over(void **state)
{
    (void)state;
    struct {
        kt_occupancy_desc known;
        uint64_t unknown[8];
    } desc = {{.size = sizeof desc, KERNEL}, {UINT64_MAX, UINT64_MAX}};
    assert_near(kt_occupancy(&desc.known), 0.5, 0);
}

static void a_desc_with_no_size_is_refused(void **state)
{
    (void)state;
    kt_profiler *profiler;
    assert_int_equal(kt_profiler_create(&(kt_profiler_desc){.max_pending_frames = 1}, &profiler), KT_ERROR_ARGUMENT);
    assert_null(profiler);
    assert_contains(kt_last_error(), "KT_DESC");
}

/* KT_SCOPE reads that word from inside programs that have been built already. */
static void a_profiler_begins_with_its_switch(void **state)
{
    (void)state;
    kt_profiler *profilers[2];
    uint64_t *words[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(kt_profiler_create(NULL, &profilers[i]));
        words[i] = (void *)profilers[i];
    }
    assert_true(*words[0] && *words[1] && *words[0] != *words[1]);
    kt_enable_timer(profilers[0], false);
    assert_true(!*words[0] && *words[1]);
    for (int i = 0; i < 2; i++)
        kt_profiler_destroy(profilers[i]);
}

static void any_status_has_a_name(void **state)
{
    (void)state;
    assert_string_equal(kt_status_name(KT_ERROR_MEMORY), "out of memory");
    assert_string_equal(kt_status_name((kt_status)1000), "unknown status");
    for (kt_status status = KT_OK; status <= KT_ERROR_CALLBACK; status++)
        assert_string_not_equal(kt_status_name(status), "unknown status");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_past_an_older_descs_end_take_their_defaults),
        cmocka_unit_test(fields_of_a_newer_desc_are_passed_over),
        cmocka_unit_test(a_desc_with_no_size_is_refused),
        cmocka_unit_test(a_profiler_begins_with_its_switch),
        cmocka_unit_test(any_status_has_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
