/* Kernels that wait while the driver fetches pages of unified memory for them. The fix moves the same bytes in one
 * piece, just before each kernel. */
#include "analysis/findings/rule.h"

/* The most that the driver is taken to spend on a fault before its pages start to move. Longer gaps are work. */
#define FAULT_HANDLING_NS (500 * KT_MICROSECOND)

/* A prefetch runs like the fastest migration, but has to unmap the host's pages as it goes. */
#define FASTEST_PREFETCH 25e9

/* The driver moves a fault's pieces together, but one by one while it times them. So what a piece this small takes
 * beyond moving its bytes is the cost of being traced, which each piece has and no fix saves. */
#define SMALL_PIECE_BYTES 8192

typedef struct paged_kernel {
    uint32_t outer; /* the kernel that started before it on its device and may outlast it, as a place plus 1 */
    int64_t faults, bytes, stalled_ns, last_ns;
} paged_kernel;

typedef struct paging {
    paged_kernel *kernels; /* for each GPU event */
    double fastest_rate;
    int64_t small_pieces, small_pieces_ns;
} paging;

static void charge(const kt_search *search, uint32_t place, const kt_event *kernel, paged_kernel *paged)
{
    const kt_event *migration = &search->trace->gpu.items[place];
    int64_t from_ns =
        KT_MAX(paged->faults ? paged->last_ns : kernel->start_ns, migration->start_ns - FAULT_HANDLING_NS);
    paged->last_ns = KT_MAX(from_ns, KT_MIN(migration->end_ns, kernel->end_ns));
    paged->stalled_ns += paged->last_ns - from_ns;
    paged->faults++;
    kt_accumulate(&paged->bytes, kt_round(fmax(kt_shape_at(search, place)->bytes, 0)));
}

/* The host's own faults move pages the other way. Evictions do too, and no prefetch avoids them. */
static bool feeds_kernel(const kt_search *search, const kt_event *event)
{
    const char *cause = kt_migration_cause(search->model, event);
    return cause && !strcmp(cause, KT_MIGRATION_FAULT) && kt_feeds_gpu(search->model, event);
}

static void learn_from_piece(paging *paging, double bytes, int64_t duration_ns)
{
    paging->fastest_rate = fmax(paging->fastest_rate, bytes / kt_ratio(KT_MAX(duration_ns, 1), KT_SECOND));
    if (bytes <= SMALL_PIECE_BYTES) {
        paging->small_pieces++;
        kt_accumulate(&paging->small_pieces_ns,
                      KT_MAX(duration_ns - kt_round(bytes / FASTEST_PREFETCH * KT_SECOND), 0));
    }
}

/* A migration names no kernel, so it goes to the latest to start of those that are running. */
static paging charge_kernels(const kt_search *search)
{
    const kt_trace *trace = search->trace;
    paging found = {kt_scratch(search->workspace, trace->gpu.count, sizeof *found.kernels), .fastest_rate = 0};
    uint32_t *latest = kt_scratch(search->workspace, trace->devices.count, sizeof *latest);
    for (uint32_t place = 0; place < trace->gpu.count; place++) {
        const kt_event *event = &trace->gpu.items[place];
        if (!search->timeline->gpu[place].is_work)
            continue;
        uint32_t *running = &latest[kt_event_track(trace, event)->device];
        while (*running && trace->gpu.items[*running - 1].end_ns <= event->start_ns)
            *running = found.kernels[*running - 1].outer;
        if (event->kind == KT_EVENT_KERNEL) {
            found.kernels[place].outer = *running;
            *running = place + 1;
        } else if (*running && feeds_kernel(search, event)) {
            charge(search, place, &trace->gpu.items[*running - 1], &found.kernels[*running - 1]);
            learn_from_piece(&found, kt_shape_at(search, place)->bytes, kt_event_duration_ns(event));
        }
    }
    return found;
}

static bool has_faults(const kt_search *search)
{
    KT_EACH(event, &search->trace->gpu)
        if (feeds_kernel(search, event))
            return true;
    return false;
}

static uint64_t launch_key(const kt_event *kernel)
{
    return (uint64_t)kernel->name << 32 | kernel->detail;
}

/* From a kernel and its grid to its shortest time with no faults. */
static kt_map time_clean_runs(const kt_search *search, const paging *paging)
{
    kt_map shortest = {.allocator = &search->workspace->allocator};
    KT_EACH(place, &search->work) {
        const kt_event *kernel = &search->trace->gpu.items[*place];
        if (kernel->kind != KT_EVENT_KERNEL || paging->kernels[*place].faults)
            continue;
        uint64_t known_ns = kt_map_get(&shortest, launch_key(kernel));
        if (!known_ns || (uint64_t)kt_event_duration_ns(kernel) < known_ns)
            kt_map_put(&shortest, launch_key(kernel), (uint64_t)kt_event_duration_ns(kernel));
    }
    return shortest;
}

static void search(kt_search *search)
{
    if (!has_faults(search))
        return;
    paging paging = charge_kernels(search);
    kt_map clean_runs = time_clean_runs(search, &paging);
    double rate = fmin(paging.fastest_rate, FASTEST_PREFETCH);
    double piece_ns = paging.small_pieces ? kt_ratio(paging.small_pieces_ns, paging.small_pieces) : 0;
    KT_EACH(place, &search->work) {
        const kt_event *kernel = &search->trace->gpu.items[*place];
        const paged_kernel *paged = &paging.kernels[*place];
        if (!paged->bytes)
            continue;
        double own_ns = fmax((double)(kt_event_duration_ns(kernel) - paged->stalled_ns),
                             fmax((double)kt_map_get(&clean_runs, launch_key(kernel)), KT_SHORTEST_KERNEL_NS));
        double tracing_ns = piece_ns * (double)paged->faults;
        kt_shorten_work(search, *place, own_ns + tracing_ns + (double)paged->bytes / rate * (double)KT_SECOND);
        search->is_replaced[*place] = 2 * paged->stalled_ns > kt_event_duration_ns(kernel);
    }
    KT_EACH(kernel, &search->operations) {
        kt_cite_total(search->candidate, "migrated_bytes", KT_UNIT_BYTES, paging.kernels[kernel->place].bytes);
        kt_cite_total(search->candidate, "migrations", KT_UNIT_COUNT, paging.kernels[kernel->place].faults);
        kt_cite_total(search->candidate, "tracing_ns", KT_UNIT_NS,
                      kt_round(piece_ns * (double)paging.kernels[kernel->place].faults));
    }
    if (search->operations.count) {
        kt_cite_real(search->candidate, "assumed_prefetch_bytes_per_second", KT_UNIT_BYTE_RATE, rate);
        kt_cite_text(search->candidate, "operation",
                     kt_row_at(search->summary, kt_worst_operation(search))->short_name);
    }
    kt_free(&search->workspace->allocator, paging.kernels);
}

static void report(kt_review *review)
{
    kt_workspace *workspace = review->workspace;
    const kt_candidate *candidate = review->candidate;
    const char *what = kt_say(workspace, "%s%s for %s of unified memory, which page faults fetch in %s",
                              kt_cited_text(candidate, "operation"),
                              kt_is_mostly_culprit(review) ? " waits" : " and other kernels wait",
                              kt_format_bytes(kt_round(kt_cited(candidate, "migrated_bytes"))).text,
                              kt_counted(workspace, kt_round(kt_cited(candidate, "migrations")), "piece", "pieces"));
    const char *fix =
        "Call cudaMemPrefetchAsync on the kernel's stream just before it. If the host only reads the data "
        "in between, cudaMemAdvise with cudaMemAdviseSetReadMostly lets the GPU keep its copy.";
    int64_t tracing_ns = kt_round(kt_cited(candidate, "tracing_ns"));
    if (tracing_ns > 0)
        fix = kt_say(workspace, "%s Tracing the pieces made the kernels about %s longer, which is not in the saving.",
                     fix, kt_format_time(tracing_ns).text);
    kt_propose(review, what, "prefetching it", fix);
}

const kt_rule kt_page_faults_rule = {.search = search, .report = report};
