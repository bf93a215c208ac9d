/* The rows that hold groups: how many operations they stand for, and which. */
#include "analysis/summary/passes.h"

typedef struct tally {
    uint32_t row;
    kt_group_member member;
} tally;

typedef struct tallies {
    KT_ARRAY(tally) all;
    kt_map numbers;
} tallies;

static void add_members(kt_summary *summary, tallies *tallies, uint32_t row, const kt_event *group)
{
    kt_attributes attributes = kt_detail(summary->tables, group->detail);
    KT_EACH(attribute, &attributes) {
        const char *key = kt_string(summary->tables, attribute->key);
        size_t prefix = strlen(KT_MEMBER_KEY_PREFIX);
        if (attribute->type != KT_INTEGER || attribute->integer < 1 || strncmp(key, KT_MEMBER_KEY_PREFIX, prefix) != 0)
            continue;
        uint32_t number = kt_number_of(&tallies->numbers, (uint64_t)row << 32 | attribute->key);
        if (number == tallies->all.count)
            kt_append(&tallies->all, (tally){row, {key + prefix, 0}});
        kt_accumulate(&tallies->all.items[number].member.count, attribute->integer);
    }
}

static int by_count(const void *a, const void *b)
{
    const kt_group_member *left = a;
    const kt_group_member *right = b;
    int order = KT_DESCENDING(left->count, right->count);
    return order ? order : strcmp(left->name, right->name);
}

static int by_row_then_count(const void *a, const void *b)
{
    const tally *left = a;
    const tally *right = b;
    return left->row != right->row ? KT_DESCENDING(right->row, left->row) : by_count(&left->member, &right->member);
}

void kt_gather_members(kt_summary *summary)
{
    const kt_trace *trace = summary->trace;
    tallies tallies = {.all.allocator = &summary->workspace->allocator,
                       .numbers.allocator = &summary->workspace->allocator};
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        uint32_t count = kt_member_count(trace, &trace->gpu.items[place]);
        if (count == 1 || summary->rows[place] == KT_NONE)
            continue;
        kt_operation_summary *row = &summary->all_operations.items[summary->rows[place]];
        row->time.count += count - 1;
        row->group_count++;
        add_members(summary, &tallies, summary->rows[place], &trace->gpu.items[place]);
    }
    KT_SORT(&tallies.all, by_row_then_count);
    kt_group_member *member = kt_keep(summary->workspace, tallies.all.count, sizeof *member);
    KT_EACH(tally, &tallies.all) {
        kt_operation_summary *row = &summary->all_operations.items[tally->row];
        if (!row->members.count++)
            row->members.items = member;
        *member++ = tally->member;
    }
}

/* Equal names have equal addresses. */
void kt_merge_members(kt_summary *whole, kt_operation_summary *sum, const kt_operation_summary *more)
{
    sum->group_count += more->group_count;
    if (!more->members.count)
        return;
    const kt_allocator *scratch = &whole->workspace->allocator;
    size_t most = sum->members.count + more->members.count;
    sum->members.items = kt_reallocate(scratch, sum->members.items, most * sizeof(kt_group_member));
    kt_map numbers = {.allocator = scratch};
    KT_EACH(member, &sum->members)
        kt_number_of(&numbers, (uintptr_t)member->name);
    KT_EACH(member, &more->members) {
        uint32_t number = kt_number_of(&numbers, (uintptr_t)member->name);
        if (number == sum->members.count)
            sum->members.items[sum->members.count++] = *member;
        else
            kt_accumulate(&sum->members.items[number].count, member->count);
    }
    kt_map_free(&numbers);
    KT_SORT(&sum->members, by_count);
}
