/* GPU time by family of work, and by the framework operator that asked for it. */
#include "analysis/summary/passes.h"

#include "base/hash.h"

#include <math.h>

typedef struct group {
    kt_rollup rollup;
    double operations;  /* arithmetic ones */
    int64_t counted_ns; /* the time that they took */
} group;

typedef struct kt_grouping {
    KT_ARRAY(group) groups;
    kt_map numbers;
} grouping;

/* Equal names have equal addresses. */
static group *group_of(grouping *grouping, const char *name, const char *shapes)
{
    uint32_t number = kt_number_of(&grouping->numbers, kt_hash_mix(kt_hash_mix(0, (uintptr_t)name), (uintptr_t)shapes));
    if (number == grouping->groups.count)
        kt_append(&grouping->groups, (group){.rollup = {.name = name, .shapes = shapes}});
    return &grouping->groups.items[number];
}

static int by_time(const void *a, const void *b)
{
    const kt_rollup *left = a;
    const kt_rollup *right = b;
    return left->gpu_ns != right->gpu_ns ? KT_DESCENDING(left->gpu_ns, right->gpu_ns) : strcmp(left->name, right->name);
}

static kt_rollup *publish(kt_summary *summary, const grouping *grouping, int64_t total_ns)
{
    KT_LIST(kt_rollup) list = {kt_keep(summary->workspace, grouping->groups.count, sizeof(kt_rollup)), 0};
    KT_EACH(group, &grouping->groups) {
        kt_rollup *rollup = &list.items[list.count++];
        *rollup = group->rollup;
        rollup->share = kt_ratio(rollup->gpu_ns, total_ns);
        rollup->operations_per_second = group->operations * kt_ratio(KT_SECOND, group->counted_ns);
    }
    KT_SORT(&list, by_time);
    return list.items;
}

/* The innermost operator around the launch, or KT_NONE. */
static uint32_t operator_of(const kt_summary *summary, const kt_event *work)
{
    uint32_t place = kt_launch_place(summary->model, work);
    while (place != KT_NONE && !summary->model->host[place].is_operator)
        place = summary->model->parents[place];
    return place;
}

static void group_by_operator(kt_summary *summary, grouping *operators)
{
    const kt_trace *trace = summary->trace;
    kt_places work = {.allocator = &summary->workspace->allocator};
    kt_places launchers = work;
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        uint32_t found =
            summary->timeline->gpu[place].is_work ? operator_of(summary, &trace->gpu.items[place]) : KT_NONE;
        if (found != KT_NONE && summary->rows[place] < summary->operations.count) {
            kt_append(&work, place);
            kt_append(&launchers, found);
        }
    }
    bool *is_counted = kt_scratch(summary->workspace, trace->host.count, sizeof *is_counted);
    for (size_t i = 0; i < work.count; i++) {
        uint32_t place = work.items[i];
        uint32_t found = launchers.items[i];
        const kt_event *launcher = kt_visit(summary->model, &launchers, &launchers.items[i]);
        group *group = group_of(operators, kt_event_name(trace, launcher),
                                kt_detail_text(summary->tables, launcher->detail, KT_KEY_SHAPES));
        group->rollup.count += kt_member_count(trace, &trace->gpu.items[place]);
        kt_accumulate(&group->rollup.gpu_ns, kt_self_ns(summary->timeline, place));
        double operations = kt_detail_real(summary->tables, launcher->detail, KT_KEY_OPERATIONS);
        if (operations > 0) {
            group->operations += is_counted[found] ? 0 : operations;
            kt_accumulate(&group->counted_ns, kt_self_ns(summary->timeline, place));
            is_counted[found] = true;
        }
    }
    kt_free(&summary->workspace->allocator, is_counted);
    kt_array_free(&work);
    kt_array_free(&launchers);
}

static grouping *open_grouping(const kt_summary *summary)
{
    grouping *grouping = kt_scratch(summary->workspace, 1, sizeof *grouping);
    grouping->groups.allocator = grouping->numbers.allocator = &summary->workspace->allocator;
    return grouping;
}

void kt_gather_rollups(kt_summary *summary)
{
    summary->by_operator = open_grouping(summary);
    if (kt_host_has(summary->model, KT_EVENT_OPERATOR))
        group_by_operator(summary, summary->by_operator);
}

void kt_merge_rollups(kt_summary *whole, const kt_summary *part)
{
    if (!whole->by_operator)
        whole->by_operator = open_grouping(whole);
    KT_EACH(more, &part->by_operator->groups) {
        group *sum = group_of(whole->by_operator, more->rollup.name, more->rollup.shapes);
        sum->rollup.count += more->rollup.count;
        kt_accumulate(&sum->rollup.gpu_ns, more->rollup.gpu_ns);
        sum->operations += more->operations;
        kt_accumulate(&sum->counted_ns, more->counted_ns);
    }
}

void kt_publish_rollups(kt_summary *summary)
{
    grouping *families = open_grouping(summary);
    int64_t total_ns = 0;
    KT_EACH(row, &summary->all_operations)
        kt_accumulate(&total_ns, row->self_ns);
    KT_EACH(row, &summary->operations) {
        group *group = group_of(families, row->family, NULL);
        group->rollup.count += row->time.count;
        kt_accumulate(&group->rollup.gpu_ns, row->self_ns);
        if (!isnan(row->efficiency.operations_per_second)) {
            group->operations += row->efficiency.operations_per_second * kt_ratio(row->self_ns, KT_SECOND);
            kt_accumulate(&group->counted_ns, row->self_ns);
        }
    }
    summary->families.items = publish(summary, families, total_ns);
    summary->families.count = families->groups.count;
    summary->operators.items = publish(summary, summary->by_operator, total_ns);
    summary->operators.count = summary->by_operator->groups.count;
}
