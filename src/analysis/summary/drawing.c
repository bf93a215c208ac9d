/* The tables of render passes and of barriers. */
#include "analysis/summary/passes.h"

#include "base/hash.h"

#include <math.h>

/* Of one row. An engine that sorts by material has a few dozen in a pass. */
#define SHADER_LIMIT 256

static const kt_key statistics[] = {KT_KEY_VERTICES, KT_KEY_PRIMITIVES, KT_KEY_FRAGMENTS};

typedef struct pass_row {
    kt_pass_summary summary;
    uint32_t name;
    double sums[KT_COUNT(statistics)];
    int64_t counts[KT_COUNT(statistics)];
} pass_row;

/* A text of KT_KEY_SHADERS that a row has had. */
typedef struct shader_list {
    uint32_t row;
    const char *text;
} shader_list;

typedef struct barrier_row {
    kt_barrier_summary summary; /* with the samples' sum as its total */
    uint32_t name;
} barrier_row;

/* Equal texts have equal addresses. */
typedef struct kt_drawing {
    KT_ARRAY(pass_row) passes;
    KT_ARRAY(shader_list) lists;
    KT_ARRAY(barrier_row) barriers;
    kt_map pass_numbers, list_numbers, barrier_numbers;
} drawing;

static drawing *drawing_of(kt_summary *summary)
{
    const kt_allocator *scratch = &summary->workspace->allocator;
    if (!summary->drawing) {
        drawing *own = summary->drawing = kt_scratch(summary->workspace, 1, sizeof *own);
        own->passes.allocator = own->lists.allocator = own->barriers.allocator = scratch;
        own->pass_numbers.allocator = own->list_numbers.allocator = own->barrier_numbers.allocator = scratch;
    }
    return summary->drawing;
}

static uint64_t key_of(uint32_t device, uint32_t name, const char *text)
{
    return kt_hash_mix(kt_hash_mix(0, (uint64_t)device << 32 | name), (uintptr_t)text);
}

/* Returns the number of its row. */
static uint32_t add_pass(drawing *own, const pass_row *more)
{
    uint32_t number = kt_number_of(&own->pass_numbers, key_of(more->summary.device, more->name, more->summary.target));
    if (number == own->passes.count) {
        kt_append(&own->passes, *more);
        return number;
    }
    pass_row *sum = &own->passes.items[number];
    sum->summary.count += more->summary.count;
    kt_accumulate(&sum->summary.total_ns, more->summary.total_ns);
    for (size_t i = 0; i < KT_COUNT(statistics); i++) {
        sum->sums[i] += more->sums[i];
        sum->counts[i] += more->counts[i];
    }
    return number;
}

static void add_list(drawing *own, shader_list list)
{
    if (list.text && kt_number_of(&own->list_numbers, key_of(0, list.row, list.text)) == own->lists.count)
        kt_append(&own->lists, list);
}

static void add_barrier(drawing *own, const barrier_row *more)
{
    uint64_t key = key_of(more->summary.device, more->name, more->summary.effect) + more->summary.kind;
    uint32_t number = kt_number_of(&own->barrier_numbers, key);
    if (number == own->barriers.count) {
        kt_append(&own->barriers, *more);
        return;
    }
    kt_barrier_summary *sum = &own->barriers.items[number].summary;
    sum->count += more->summary.count;
    sum->sampled_count += more->summary.sampled_count;
    kt_accumulate(&sum->total_ns, more->summary.total_ns);
}

static void gather_pass(kt_summary *summary, const kt_event *pass)
{
    const kt_tables *tables = summary->tables;
    pass_row row = {{.target = kt_detail_text(tables, pass->detail, KT_KEY_TARGET),
                     .device = kt_event_track(summary->trace, pass)->device,
                     .count = 1,
                     .total_ns = kt_event_duration_ns(pass),
                     .pixels = kt_detail_real(tables, pass->detail, KT_KEY_PIXELS)},
                    .name = pass->name};
    for (size_t i = 0; i < KT_COUNT(statistics); i++) {
        double value = kt_detail_real(tables, pass->detail, statistics[i]);
        row.counts[i] = value >= 0;
        row.sums[i] = value >= 0 ? value : 0;
    }
    const char *shaders = kt_detail_text(tables, pass->detail, KT_KEY_SHADERS);
    if (row.summary.target || shaders)
        add_list(drawing_of(summary), (shader_list){add_pass(drawing_of(summary), &row), shaders});
}

static void gather_barrier(kt_summary *summary, const kt_event *work)
{
    const char *effect = kt_detail_text(summary->tables, work->detail, KT_KEY_BARRIER);
    if (!effect)
        return;
    int64_t time_ns = kt_detail_integer(summary->tables, work->detail, KT_KEY_BARRIER_NS);
    add_barrier(drawing_of(summary), &(barrier_row){{.effect = effect,
                                                     .kind = work->kind,
                                                     .device = kt_event_track(summary->trace, work)->device,
                                                     .count = 1,
                                                     .sampled_count = time_ns >= 0,
                                                     .total_ns = KT_MAX(time_ns, 0)},
                                                    work->name});
}

void kt_gather_drawing(kt_summary *summary)
{
    for (uint32_t place = 0; place < summary->trace->gpu.count; place++) {
        const kt_event *work = &summary->trace->gpu.items[place];
        if (work->kind == KT_EVENT_KERNEL || !work->detail || summary->rows[place] >= summary->operations.count)
            continue;
        if (work->kind == KT_EVENT_PASS)
            gather_pass(summary, work);
        gather_barrier(summary, work);
    }
}

void kt_merge_drawing(kt_summary *whole, const kt_summary *part)
{
    if (!part->drawing)
        return;
    drawing *own = drawing_of(whole);
    uint32_t *numbers = kt_scratch(whole->workspace, part->drawing->passes.count, sizeof *numbers);
    for (size_t i = 0; i < part->drawing->passes.count; i++)
        numbers[i] = add_pass(own, &part->drawing->passes.items[i]);
    KT_EACH(list, &part->drawing->lists)
        add_list(own, (shader_list){numbers[list->row], list->text});
    KT_EACH(row, &part->drawing->barriers)
        add_barrier(own, row);
    kt_free(&whole->workspace->allocator, numbers);
}

/* Publishing */

static void list_shaders(kt_workspace *workspace, const drawing *own, kt_pass_summary *passes)
{
    KT_ARRAY(const char *) *names = kt_scratch(workspace, own->passes.count, sizeof *names);
    kt_map seen = {.allocator = &workspace->allocator};
    KT_EACH(list, &own->lists) {
        names[list->row].allocator = &workspace->allocator;
        for (const char *next = list->text; *next && names[list->row].count < SHADER_LIMIT;) {
            size_t size = strcspn(next, (char[]){KT_PATH_SEPARATOR, 0});
            size_t known = seen.count;
            if (kt_number_of(&seen, kt_hash_mix(kt_hash_bytes(next, size), list->row)) == known)
                kt_append(&names[list->row], kt_say(workspace, "%.*s", (int)size, next));
            next += size + (next[size] != 0);
        }
    }
    for (size_t i = 0; i < own->passes.count; i++)
        KT_PUBLISH(workspace, &passes[i].shaders, &names[i]);
}

static kt_pass_summary describe_pass(const kt_summary *summary, const pass_row *row)
{
    kt_pass_summary pass = row->summary;
    double *const means[] = {&pass.vertices, &pass.primitives, &pass.fragments};
    pass.name = kt_short_name_in(summary, row->name);
    for (size_t i = 0; i < KT_COUNT(statistics); i++) {
        *means[i] = row->counts[i] ? row->sums[i] / (double)row->counts[i] : NAN;
        pass.sampled_count = KT_MAX(pass.sampled_count, row->counts[i]);
    }
    pass.overdraw = pass.pixels > 0 ? pass.fragments / pass.pixels : NAN;
    return pass;
}

static kt_barrier_summary describe_barrier(const kt_summary *summary, const barrier_row *row)
{
    kt_barrier_summary barrier = row->summary;
    double mean_ns = kt_ratio(barrier.total_ns, barrier.sampled_count);
    barrier.operation = kt_short_name_in(summary, row->name);
    barrier.mean_ns = barrier.sampled_count ? kt_round(mean_ns) : KT_ABSENT;
    barrier.total_ns = barrier.sampled_count ? kt_round(mean_ns * (double)barrier.count) : KT_ABSENT;
    return barrier;
}

static int longest_pass_first(const void *a, const void *b)
{
    const kt_pass_summary *left = a;
    const kt_pass_summary *right = b;
    int order = KT_DESCENDING(left->total_ns, right->total_ns);
    return order ? order : strcmp(left->name, right->name);
}

static int longest_barrier_first(const void *a, const void *b)
{
    const kt_barrier_summary *left = a;
    const kt_barrier_summary *right = b;
    int order = KT_DESCENDING(left->total_ns, right->total_ns);
    return order ? order : strcmp(left->operation, right->operation);
}

void kt_publish_drawing(kt_summary *summary, kt_graphics *graphics)
{
    kt_workspace *workspace = summary->workspace;
    const drawing *own = drawing_of(summary);
    graphics->passes.items = kt_keep(workspace, own->passes.count, sizeof(kt_pass_summary));
    KT_EACH(row, &own->passes)
        graphics->passes.items[graphics->passes.count++] = describe_pass(summary, row);
    list_shaders(workspace, own, graphics->passes.items);
    KT_SORT(&graphics->passes, longest_pass_first);

    graphics->barriers.items = kt_keep(workspace, own->barriers.count, sizeof(kt_barrier_summary));
    KT_EACH(row, &own->barriers)
        graphics->barriers.items[graphics->barriers.count++] = describe_barrier(summary, row);
    KT_SORT(&graphics->barriers, longest_barrier_first);
}
