/* Allocations and frees, by device and kind of memory. */
#include "analysis/summary/passes.h"

#include "base/hash.h"

typedef struct pool {
    kt_memory_summary summary;
    KT_ARRAY(kt_sample) levels;
    KT_ARRAY(kt_live_allocations) tags;
    kt_map tag_numbers;
    kt_map live; /* from a link to 1 + the number of its allocation's tag */
    bool has_unlinked;
} pool;

static pool open_pool(const kt_summary *summary, uint32_t device, const char *kind)
{
    int64_t capacity = KT_ABSENT;
    if (device != KT_NONE && !strcmp(kind, "device"))
        capacity =
            kt_detail_integer(summary->tables, summary->trace->devices.items[device].detail, KT_KEY_MEMORY_BYTES);
    return (pool){
        .summary = {.device = device,
                    .kind = kind,
                    .peak_time_ns = KT_ABSENT,
                    .capacity_bytes = capacity > 0 ? capacity : KT_ABSENT},
        .levels.allocator = &summary->workspace->allocator,
        .tags.allocator = &summary->workspace->allocator,
        .tag_numbers.allocator = &summary->workspace->allocator,
        .live.allocator = &summary->workspace->allocator,
    };
}

static uint32_t tag_of(const kt_summary *summary, pool *pool, const kt_event *mark)
{
    uint32_t tag = kt_number_of(&pool->tag_numbers, mark->name);
    if (tag == pool->tags.count)
        kt_append(&pool->tags, (kt_live_allocations){.tag = kt_event_name(summary->trace, mark)});
    return tag;
}

/* Freeing what was allocated before the trace began leaves the level alone. */
static void change_level(const kt_summary *summary, pool *pool, const kt_event *mark)
{
    pool->has_unlinked |= mark->value > 0 && !mark->link;
    bool goes_by_name = mark->value > 0 || (!mark->link && pool->has_unlinked);
    uint64_t tag = goes_by_name ? tag_of(summary, pool, mark) + 1 : kt_map_take(&pool->live, mark->link);
    if (!tag)
        return;
    if (mark->value > 0 && mark->link)
        kt_certain(kt_map_put(&pool->live, mark->link, tag));
    kt_live_allocations *live = &pool->tags.items[tag - 1];
    live->count += mark->value > 0 ? 1 : -1;
    kt_accumulate(&live->bytes, mark->value);
    kt_accumulate(&pool->summary.current_bytes, mark->value);
    pool->summary.current_bytes = KT_MAX(pool->summary.current_bytes, 0);
}

static void count(pool *pool, const kt_event *mark)
{
    kt_memory_summary *summary = &pool->summary;
    if (mark->value > 0) {
        summary->allocations++;
        kt_accumulate(&summary->allocated_bytes, mark->value);
        summary->size_histogram[KT_MIN(63 - __builtin_clzll((uint64_t)mark->value), KT_SIZE_BINS - 1)]++;
    } else {
        summary->frees++;
        kt_accumulate(&summary->freed_bytes, -mark->value);
    }
    kt_append(&pool->levels, (kt_sample){mark->start_ns, (double)summary->current_bytes});
}

static int by_bytes(const void *a, const void *b)
{
    const kt_live_allocations *left = a;
    const kt_live_allocations *right = b;
    return left->bytes != right->bytes ? KT_DESCENDING(left->bytes, right->bytes) : strcmp(left->tag, right->tag);
}

static kt_memory_summary close_pool(kt_summary *summary, pool *pool)
{
    size_t kept = 0;
    KT_EACH(live, &pool->tags)
        if (live->bytes > 0)
            pool->tags.items[kept++] = (kt_live_allocations){live->tag, KT_MAX(live->count, 1), live->bytes};
    pool->tags.count = kept;
    KT_SORT(&pool->tags, by_bytes);
    KT_PUBLISH(summary->workspace, &pool->summary.live, &pool->tags);
    pool->summary.timeline = kt_thin(summary, pool->levels.items, pool->levels.count);
    kt_array_free(&pool->levels);
    kt_map_free(&pool->live);
    return pool->summary;
}

void kt_analyse_memory(kt_summary *summary)
{
    KT_ARRAY(pool) pools = {.allocator = &summary->workspace->allocator};
    kt_map numbers = {.allocator = &summary->workspace->allocator};
    kt_range range = summary->timeline->range;
    KT_EACH(mark, &summary->trace->marks) {
        if (summary->options.to_ns && mark->start_ns > range.end_ns)
            break;
        if (mark->kind != KT_EVENT_MEMORY || !mark->value || mark->value == KT_ABSENT)
            continue;
        uint32_t device = kt_event_track(summary->trace, mark)->device;
        const char *kind = kt_detail_text(summary->tables, mark->detail, KT_KEY_MEMORY);
        kind = kind ? kind : "device";
        /* A program that tracks its own memory does not say where it is. */
        if (device == KT_NONE && summary->trace->devices.count == 1 && !strcmp(kind, "device"))
            device = 0;
        uint32_t number = kt_number_of(&numbers, kt_hash_mix(kt_hash_text(kind), device));
        if (number == pools.count)
            kt_append(&pools, open_pool(summary, device, kind));

        /* What came before the range only sets the level that it starts with. */
        pool *pool = &pools.items[number];
        bool is_early = summary->options.from_ns && mark->start_ns < range.start_ns;
        change_level(summary, pool, mark);
        if (!is_early)
            count(pool, mark);
        if (is_early || pool->summary.current_bytes > pool->summary.peak_bytes) {
            pool->summary.peak_bytes = pool->summary.current_bytes;
            pool->summary.peak_time_ns = is_early ? range.start_ns : mark->start_ns;
        }
    }
    summary->memory.items = kt_keep(summary->workspace, pools.count, sizeof(kt_memory_summary));
    KT_EACH(pool, &pools)
        summary->memory.items[summary->memory.count++] = close_pool(summary, pool);
}
