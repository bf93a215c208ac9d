/* Allocations and frees, by device and kind of memory. */
#include "analysis/summary/holders.h"
#include "analysis/summary/levels.h"

#include "base/hash.h"

/* What one process holds under one name, from one place. */
typedef struct holding {
    kt_live_allocations live;
    uint32_t process;
    kt_requester requester;

    /* Copying every holding at each new peak would be slow, so one keeps what it had only when it next changes. */
    uint64_t peak_number;
    kt_live_allocations at_peak;
} holding;

typedef struct kt_pool {
    kt_memory_summary summary;
    kt_envelope levels;
    KT_ARRAY(holding) holdings;
    kt_map holding_numbers;
    kt_map live;          /* from a link to 1 + the number of its allocation's holding */
    uint64_t peak_number; /* of the latest */
    bool has_unlinked;
    bool is_tracked; /* by the program, and not by a recorder */
    KT_ARRAY(kt_heap) heaps;
} pool;

static pool open_pool(const kt_levels *levels, uint32_t device, const char *kind)
{
    const kt_trace *trace = levels->trace;
    const kt_allocator *scratch = &levels->workspace->allocator;
    int64_t capacity = KT_ABSENT;
    if (device != KT_NONE && !strcmp(kind, "device"))
        capacity = kt_detail_integer(&trace->tables, trace->devices.items[device].detail, KT_KEY_MEMORY_BYTES);
    return (pool){
        .summary = {.device = device,
                    .kind = kind,
                    .peak_time_ns = KT_ABSENT,
                    .capacity_bytes = capacity > 0 ? capacity : KT_ABSENT},
        .levels.peaks.allocator = scratch,
        .holdings.allocator = scratch,
        .holding_numbers.allocator = scratch,
        .live.allocator = scratch,
        .heaps.allocator = scratch,
    };
}

static pool *pool_of(kt_levels *levels, const kt_event *mark)
{
    const kt_trace *trace = levels->trace;
    uint32_t device = kt_event_track(trace, mark)->device;
    const char *kind = kt_detail_text(&trace->tables, mark->detail, KT_KEY_MEMORY);
    kind = kind ? kind : "device";
    /* A program that tracks its own memory does not say where it is. */
    if (device == KT_NONE && trace->devices.count == 1 && !strcmp(kind, "device"))
        device = 0;
    bool is_tracked = kt_event_track(trace, mark)->kind == KT_TRACK_THREAD;
    uint32_t number =
        kt_number_of(&levels->pool_numbers, kt_hash_mix(kt_hash_text(kind), (uint64_t)device << 1 | is_tracked));
    if (number == levels->pools.count) {
        kt_append(&levels->pools, open_pool(levels, device, kind));
        kt_array_last(&levels->pools)->is_tracked = is_tracked;
    }
    return &levels->pools.items[number];
}

/* An allocation with no link is freed by its name, so only that can tell its holding. */
static uint32_t holding_of(kt_levels *levels, pool *pool, const kt_event *mark)
{
    kt_requester requester = {0};
    if (mark->link && levels->model)
        requester = kt_requester_of(levels->model, mark, &levels->host_hint);
    uint32_t process = kt_event_track(levels->trace, mark)->process;
    uint64_t key = kt_hash_mix(kt_requester_key(requester), (uint64_t)process << 32 | mark->name);
    uint32_t number = kt_number_of(&pool->holding_numbers, key);
    if (number == pool->holdings.count)
        kt_append(&pool->holdings,
                  (holding){{.tag = kt_event_name(levels->trace, mark)}, process, .requester = requester});
    return number;
}

static kt_live_allocations held_at_peak(const pool *pool, const holding *holding)
{
    return holding->peak_number == pool->peak_number ? holding->at_peak : holding->live;
}

static void change_holding(pool *pool, holding *holding, kt_live_allocations change)
{
    holding->at_peak = held_at_peak(pool, holding);
    holding->peak_number = pool->peak_number;
    holding->live.count += change.count;
    kt_accumulate(&holding->live.bytes, change.bytes);
    kt_accumulate(&pool->summary.current_bytes, change.bytes);
    pool->summary.current_bytes = KT_MAX(pool->summary.current_bytes, 0);
}

static void release_process(pool *pool, uint32_t process)
{
    KT_EACH(holding, &pool->holdings)
        if (holding->process == process)
            change_holding(pool, holding, (kt_live_allocations){.count = -holding->live.count, -holding->live.bytes});
}

/* Freeing what the trace never saw allocated or held leaves the level alone. */
static void change_level(kt_levels *levels, pool *pool, const kt_event *mark)
{
    pool->has_unlinked |= mark->value > 0 && !mark->link;
    bool goes_by_name = mark->value > 0 || (!mark->link && pool->has_unlinked);
    uint64_t number = goes_by_name ? holding_of(levels, pool, mark) + 1 : kt_map_take(&pool->live, mark->link);
    if (!number)
        return;
    if (mark->value > 0 && mark->link)
        kt_certain(kt_map_put(&pool->live, mark->link, number));
    change_holding(pool, &pool->holdings.items[number - 1],
                   (kt_live_allocations){.count = mark->value > 0 ? 1 : -1, mark->value});
}

static void count(kt_memory_summary *summary, int64_t bytes)
{
    if (bytes > 0) {
        summary->allocations++;
        kt_accumulate(&summary->allocated_bytes, bytes);
        summary->size_histogram[KT_MIN(63 - __builtin_clzll((uint64_t)bytes), KT_SIZE_BINS - 1)]++;
    } else {
        summary->frees++;
        kt_accumulate(&summary->freed_bytes, -bytes);
    }
}

static void change_heap(const kt_tables *tables, pool *pool, const kt_event *mark, bool is_early)
{
    enum {
        HEAP_LIMIT = 16
    };
    int64_t index = kt_detail_integer(tables, mark->detail, KT_KEY_HEAP);
    if (index < 0 || index >= HEAP_LIMIT)
        return;
    size_t place = 0;
    while (place < pool->heaps.count && pool->heaps.items[place].index != index)
        place++;
    if (place == pool->heaps.count)
        kt_append(&pool->heaps, (kt_heap){index, kt_detail_integer(tables, mark->detail, KT_KEY_HEAP_BYTES),
                                          .budget_bytes = KT_ABSENT});
    kt_heap *heap = &pool->heaps.items[place];
    kt_accumulate(&heap->current_bytes, KT_MAX(mark->value, -heap->current_bytes));
    if (is_early || heap->current_bytes > heap->peak_bytes) {
        heap->peak_bytes = heap->current_bytes;
        heap->budget_bytes = kt_detail_integer(tables, mark->detail, KT_KEY_BUDGET_BYTES);
    }
}

/* What came before the range only sets the level that it starts with. */
void kt_add_memory(kt_levels *levels, const kt_event *mark)
{
    if (!mark->value || mark->value == KT_ABSENT)
        return;
    pool *pool = pool_of(levels, mark);
    kt_memory_summary *summary = &pool->summary;
    bool is_held = kt_detail_integer(&levels->trace->tables, mark->detail, KT_KEY_HELD) == 1;
    if (is_held)
        release_process(pool, kt_event_track(levels->trace, mark)->process);
    change_level(levels, pool, mark);

    bool is_early = mark->start_ns < levels->range.start_ns;
    change_heap(&levels->trace->tables, pool, mark, is_early);
    if (!is_early && !is_held)
        count(summary, mark->value);
    if (!is_early)
        kt_envelope_add(&pool->levels, (kt_sample){mark->start_ns, (double)summary->current_bytes});
    if (is_early || summary->current_bytes > summary->peak_bytes) {
        pool->peak_number++;
        summary->peak_bytes = summary->current_bytes;
        summary->peak_time_ns = KT_MAX(mark->start_ns, levels->range.start_ns);
    }
}

static int by_bytes(const void *a, const void *b)
{
    const kt_live_allocations *left = a;
    const kt_live_allocations *right = b;
    return left->bytes != right->bytes ? KT_DESCENDING(left->bytes, right->bytes) : strcmp(left->tag, right->tag);
}

static void publish_live(kt_workspace *workspace, pool *pool)
{
    KT_ARRAY(kt_live_allocations) tags = {.allocator = &workspace->allocator};
    kt_map numbers = {.allocator = &workspace->allocator};
    KT_EACH(holding, &pool->holdings) {
        if (holding->live.bytes <= 0)
            continue;
        uint32_t number = kt_number_of(&numbers, (uintptr_t)holding->live.tag);
        if (number == tags.count)
            kt_append(&tags, (kt_live_allocations){.tag = holding->live.tag});
        tags.items[number].count += KT_MAX(holding->live.count, 1);
        kt_accumulate(&tags.items[number].bytes, holding->live.bytes);
    }
    KT_SORT(&tags, by_bytes);
    KT_PUBLISH(workspace, &pool->summary.live, &tags);
}

static int largest_holder_first(const void *a, const void *b)
{
    const kt_holder *left = a;
    const kt_holder *right = b;
    return left->bytes != right->bytes ? KT_DESCENDING(left->bytes, right->bytes) : strcmp(left->name, right->name);
}

/* Processes that run the same code share a holder. */
static void publish_holders(const kt_levels *levels, pool *pool)
{
    kt_workspace *workspace = levels->workspace;
    KT_ARRAY(kt_holder) holders = {.allocator = &workspace->allocator};
    kt_map numbers = {.allocator = &workspace->allocator};
    KT_EACH(holding, &pool->holdings) {
        kt_live_allocations held = held_at_peak(pool, holding);
        if (held.bytes <= 0)
            continue;
        const char *tag = holding->live.tag;
        uint32_t number = kt_number_of(&numbers, kt_hash_mix(kt_requester_key(holding->requester), (uintptr_t)tag));
        if (number == holders.count)
            kt_append(&holders, kt_describe_holder(workspace, &levels->trace->tables, holding->requester, tag));
        holders.items[number].count += KT_MAX(held.count, 1);
        kt_accumulate(&holders.items[number].bytes, held.bytes);
    }
    KT_SORT(&holders, largest_holder_first);
    KT_PUBLISH(workspace, &pool->summary.holders, &holders);
}

/* Memory that is seen twice counts once */

/* The recorded pool of this kind that held most, on a device or with KT_NONE on any; or null. */
static pool *find_recorded(const kt_levels *levels, uint32_t device, const char *kind, size_t kind_length)
{
    pool *found = NULL;
    KT_EACH(pool, &levels->pools) {
        const kt_memory_summary *own = &pool->summary;
        bool matches = !pool->is_tracked && own->kind && !strncmp(own->kind, kind, kind_length) &&
                       !own->kind[kind_length] && (device == KT_NONE || device == own->device);
        if (matches && (!found || own->peak_bytes > found->summary.peak_bytes))
            found = pool;
    }
    return found;
}

/* Each of these two takes the kind from a pool that it has made part of another. */
static void give_resources(const kt_levels *levels, kt_memory_summary *own)
{
    const char *suffix = strstr(own->kind, KT_RESOURCES_SUFFIX);
    if (!suffix)
        return;
    pool *home = find_recorded(levels, own->device, own->kind, (size_t)(suffix - own->kind));
    if (home)
        home->summary.resources = own->holders;
    own->kind = NULL;
}

/* What the program tracks lies in what the recorder saw it allocate, unless it is more: then the recorder missed some.
 */
static void give_tracked(const kt_levels *levels, kt_memory_summary *own)
{
    pool *home = find_recorded(levels, own->device, own->kind, strlen(own->kind));
    if (!home)
        return;
    int64_t seen_bytes = 0;
    KT_EACH(pool, &levels->pools)
        if (!pool->is_tracked && pool->summary.kind && !strcmp(pool->summary.kind, own->kind))
            kt_accumulate(&seen_bytes, pool->summary.peak_bytes);
    if (own->peak_bytes <= seen_bytes) {
        home->summary.tracked = own->holders;
        own->kind = NULL;
        return;
    }
    own->resources = home->summary.resources;
    own->heaps = home->summary.heaps;
    home->summary.kind = NULL;
}

void kt_publish_memory(kt_levels *levels, kt_analysis *analysis)
{
    enum {
        JOINED_LIMIT = 1024 /* which bounds the time that a strange file can take */
    };
    KT_EACH(pool, &levels->pools) {
        publish_live(levels->workspace, pool);
        publish_holders(levels, pool);
        KT_PUBLISH(levels->workspace, &pool->summary.heaps, &pool->heaps);
        pool->summary.timeline = kt_thin(levels->workspace, &pool->levels);
    }
    size_t joined_count = KT_MIN(levels->pools.count, JOINED_LIMIT);
    for (size_t i = 0; i < joined_count; i++)
        give_resources(levels, &levels->pools.items[i].summary);
    for (size_t i = 0; i < joined_count; i++)
        if (levels->pools.items[i].is_tracked && levels->pools.items[i].summary.kind)
            give_tracked(levels, &levels->pools.items[i].summary);
    analysis->memory.items = kt_keep(levels->workspace, levels->pools.count, sizeof(kt_memory_summary));
    KT_EACH(pool, &levels->pools)
        if (pool->summary.kind)
            analysis->memory.items[analysis->memory.count++] = pool->summary;
}
