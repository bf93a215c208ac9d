/* Sets of time: ranges in order, none of which touches another. They live in a workspace. */
#ifndef KT_ANALYSIS_RANGES_H
#define KT_ANALYSIS_RANGES_H

#include "analysis/results.h"

typedef KT_ARRAY(kt_range) kt_ranges;

static inline kt_range kt_range_of(const kt_event *event)
{
    return (kt_range){event->start_ns, kt_event_end_ns(event)};
}

/* 0 for a range that ends before it starts. */
static inline int64_t kt_length(kt_range range)
{
    return range.end_ns > range.start_ns ? range.end_ns - range.start_ns : 0;
}

static inline int64_t kt_middle(kt_range range)
{
    return range.start_ns + kt_length(range) / 2;
}

/* Ends before it starts if the two are apart. */
static inline kt_range kt_clip(kt_range a, kt_range b)
{
    return (kt_range){KT_MAX(a.start_ns, b.start_ns), KT_MIN(a.end_ns, b.end_ns)};
}

/* Adds a range that starts no earlier than the last one did. */
void kt_ranges_add(kt_ranges *ranges, kt_range range);

/* The place of the first range that ends at or after the time; the count if there is none. */
static inline size_t kt_ranges_seek(const kt_ranges *ranges, int64_t time_ns)
{
    return kt_array_seek(ranges, end_ns, time_ns);
}

int64_t kt_ranges_length(const kt_ranges *ranges);
int64_t kt_ranges_overlap_of_many(const kt_ranges *ranges, kt_range range);

/* Most sets are one range, and this is asked of them for every event. */
static inline int64_t kt_ranges_overlap(const kt_ranges *ranges, kt_range range)
{
    return ranges->count == 1 ? kt_length(kt_clip(range, ranges->items[0])) : kt_ranges_overlap_of_many(ranges, range);
}

/* A range of no length touches a set that it is inside or on the edge of; any other has to share some time. */
bool kt_ranges_touch(const kt_ranges *ranges, kt_range range);
bool kt_ranges_contain(const kt_ranges *ranges, kt_range range);

/* New sets, with the allocator of the first. */
kt_ranges kt_ranges_union(const kt_ranges *a, const kt_ranges *b);
kt_ranges kt_ranges_difference(const kt_ranges *a, const kt_ranges *b);
kt_ranges kt_ranges_intersection(const kt_ranges *a, const kt_ranges *b);

/* Measures the union of ranges that arrive in order of start. */
typedef struct kt_cover {
    const kt_ranges *within; /* null for all of time */
    int64_t reached_ns, total_ns;
} kt_cover;

static inline kt_cover kt_cover_within(const kt_ranges *within)
{
    return (kt_cover){.within = within, .reached_ns = -KT_TIME_LIMIT_NS};
}

/* Returns the time that the range added. */
static inline int64_t kt_cover_add(kt_cover *cover, kt_range range)
{
    if (range.end_ns <= cover->reached_ns)
        return 0;
    range.start_ns = KT_MAX(range.start_ns, cover->reached_ns);
    cover->reached_ns = range.end_ns;
    int64_t added = cover->within ? kt_ranges_overlap(cover->within, range) : kt_length(range);
    cover->total_ns += added;
    return added;
}

#define KT_MOST_LAYERS 16

/* Measures, for each layer, the union of its ranges and those of the layers before it. They arrive in order of start.
 * A layer costs nothing until it has a range. */
typedef struct kt_layers {
    const kt_ranges *within;
    unsigned used; /* a bit for each */
    kt_cover covers[KT_MOST_LAYERS];
} kt_layers;

static inline kt_cover kt_cover_up_to(const kt_layers *layers, unsigned layer)
{
    unsigned used = layers->used & ((2U << layer) - 1);
    return used ? layers->covers[31 - __builtin_clz(used)] : kt_cover_within(layers->within);
}

static inline void kt_lay(kt_layers *layers, unsigned layer, kt_range range)
{
    if (KT_UNLIKELY(!(layers->used >> layer & 1))) {
        layers->covers[layer] = kt_cover_up_to(layers, layer);
        layers->used |= 1U << layer;
    }
    for (unsigned left = layers->used >> layer << layer; left; left &= left - 1)
        kt_cover_add(&layers->covers[__builtin_ctz(left)], range);
}

#endif
