#include "analysis/ranges.h"

#include "analysis/workspace.h"

void kt_ranges_add(kt_ranges *ranges, kt_range range)
{
    if (range.end_ns < range.start_ns)
        return;
    if (ranges->count && range.start_ns <= kt_array_last(ranges)->end_ns)
        kt_array_last(ranges)->end_ns = KT_MAX(kt_array_last(ranges)->end_ns, range.end_ns);
    else
        kt_append(ranges, range);
}

int64_t kt_ranges_length(const kt_ranges *ranges)
{
    int64_t total = 0;
    KT_EACH(range, ranges)
        total += kt_length(*range);
    return total;
}

int64_t kt_ranges_overlap_of_many(const kt_ranges *ranges, kt_range range)
{
    int64_t total = 0;
    for (size_t i = kt_ranges_seek(ranges, range.start_ns);
         i < ranges->count && ranges->items[i].start_ns < range.end_ns; i++)
        total += kt_length(kt_clip(range, ranges->items[i]));
    return total;
}

bool kt_ranges_contain(const kt_ranges *ranges, kt_range range)
{
    size_t place = kt_ranges_seek(ranges, range.end_ns);
    return place < ranges->count && ranges->items[place].start_ns <= range.start_ns;
}

bool kt_ranges_touch(const kt_ranges *ranges, kt_range range)
{
    if (!kt_length(range))
        return kt_ranges_contain(ranges, range);
    size_t place = kt_ranges_seek(ranges, range.start_ns + 1);
    return place < ranges->count && ranges->items[place].start_ns < range.end_ns;
}

kt_ranges kt_ranges_union(const kt_ranges *a, const kt_ranges *b)
{
    kt_ranges either = {.allocator = a->allocator};
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool a_is_next = j == b->count || (i < a->count && a->items[i].start_ns <= b->items[j].start_ns);
        kt_ranges_add(&either, a_is_next ? a->items[i++] : b->items[j++]);
    }
    return either;
}

kt_ranges kt_ranges_intersection(const kt_ranges *a, const kt_ranges *b)
{
    kt_ranges both = {.allocator = a->allocator};
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        kt_ranges_add(&both, kt_clip(a->items[i], b->items[j]));
        ++*(a->items[i].end_ns < b->items[j].end_ns ? &i : &j);
    }
    return both;
}

kt_ranges kt_ranges_difference(const kt_ranges *a, const kt_ranges *b)
{
    kt_ranges outside = {.allocator = a->allocator};
    int64_t from_ns = -KT_TIME_LIMIT_NS;
    KT_EACH(hole, b) {
        kt_ranges_add(&outside, (kt_range){from_ns, hole->start_ns});
        from_ns = hole->end_ns;
    }
    kt_ranges_add(&outside, (kt_range){from_ns, KT_TIME_LIMIT_NS});
    kt_ranges rest = kt_ranges_intersection(a, &outside);
    kt_array_free(&outside);
    return rest;
}
