/* The points at which ranks can be compared. Ranks run one program, so the third of a rank's ten events of one name is
 * the third of every other rank's ten. A rank that has nine matches none of them, unless it died. */
#include "analysis/job/passes.h"
#include "analysis/summary/bandwidth.h"
#include "analysis/summary/summary.h"

#include "base/hash.h"

/* Keys are hashes, so each rank's lowest ones are a fair sample, and the same one. */
#define SAMPLE_SIZE 512

/* Which of them are in the steady state is known only at the end, so many more are kept until then. */
#define MOST_KEPT (64 * SAMPLE_SIZE)

static int by_key(const void *a, const void *b)
{
    const kt_collective *left = a;
    const kt_collective *right = b;
    return (left->key > right->key) - (left->key < right->key);
}

/* Its key is the hash of its name and its number. */
static bool add(kt_collective_sample *sample, const char *name, kt_collective collective)
{
    uint64_t hash = kt_hash_text(name);
    uint64_t number = kt_map_get(&sample->counts, hash) + 1;
    collective.key = kt_hash_mix(kt_hash_mix(0, hash), number);
    collective.total = hash;
    sample->count++;
    if (sample->kept.count == MOST_KEPT) {
        KT_SORT(&sample->kept, by_key);
        sample->kept.count /= 2;
        sample->ceiling = sample->kept.items[sample->kept.count].key;
    }
    return kt_map_put(&sample->counts, hash, number) &&
           ((sample->ceiling && collective.key >= sample->ceiling) || kt_array_push(&sample->kept, collective));
}

/* Only these end at one moment on every rank: not a send or a receive, nor one with a root. */
static bool involves_all(const char *name)
{
    static const char *const names[] = {"allreduce", "allgather", "reducescatter", "alltoall", "barrier"};
    for (size_t i = 0; i < KT_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool list_collectives(const kt_trace *trace, kt_collective_sample *found)
{
    KT_EACH(event, &trace->gpu) {
        if (event->kind != KT_EVENT_COMMUNICATION || (event->flags & KT_EVENT_UNTIMED) || !kt_is_own(event))
            continue;
        kt_collective_summary row = kt_describe_collective(&trace->tables, event);
        const char *communicator = kt_detail_text(&trace->tables, event->detail, KT_KEY_COMMUNICATOR);
        kt_collective collective = {.presence = kt_range_of(event),
                                    .row = kt_collective_key(&row),
                                    .communicator = communicator ? kt_hash_text(communicator) : 0};
        if (involves_all(row.name) && !add(found, row.name, collective))
            return false;
    }
    return true;
}

static bool waits_for_gpu(const kt_trace *trace, const kt_event *call)
{
    const kt_event *copy = call->kind == KT_EVENT_COPY_CALL ? kt_first_launched_by(trace, call) : NULL;
    return call->kind == KT_EVENT_SYNC_CALL || (copy && copy->end_ns <= call->end_ns);
}

/* From the end of the last wait before a launch, to that launch or else to the end of the trace. */
static bool list_pauses(const kt_trace *trace, kt_collective_sample *found)
{
    const kt_event *wait = NULL;
    KT_EACH(call, &trace->host) {
        if (!kt_is_call(call->kind) || (wait && call->start_ns < wait->end_ns))
            continue;
        if (wait && call->link) {
            if (kt_is_own(call) &&
                !add(found, kt_event_name(trace, wait), (kt_collective){.presence = {wait->end_ns, call->start_ns}}))
                return false;
            wait = NULL;
        }
        wait = waits_for_gpu(trace, call) ? call : wait;
    }
    return !wait || trace->is_continued ||
           add(found, kt_event_name(trace, wait), (kt_collective){.presence = {wait->end_ns, trace->end_ns}});
}

kt_status kt_search_for_collectives(void *user, const kt_summary *shard)
{
    kt_collective_search *search = user;
    bool is_good = list_collectives(shard->trace, &search->collectives) &&
                   (search->collectives.count >= KT_FEWEST_COLLECTIVES || list_pauses(shard->trace, &search->pauses));
    return is_good ? KT_OK : kt_fail_memory();
}

static bool is_steady(const kt_analysis *analysis, const kt_collective *collective)
{
    KT_EACH(device, &analysis->devices)
        if (collective->presence.start_ns >= device->steady.range.start_ns &&
            collective->presence.end_ns <= device->steady.range.end_ns)
            return true;
    return false;
}

void kt_choose_collectives(kt_collective_search *search, const kt_analysis *analysis, kt_rank *rank)
{
    rank->has_collectives = search->collectives.count >= KT_FEWEST_COLLECTIVES;
    kt_collective_sample *sample = rank->has_collectives ? &search->collectives : &search->pauses;
    double scale = sample->ceiling ? (double)sample->count / (double)sample->kept.count : 1;
    size_t steady_count = 0;
    KT_EACH(collective, &sample->kept) {
        collective->total = kt_map_get(&sample->counts, collective->total);
        if (is_steady(analysis, collective))
            sample->kept.items[steady_count++] = *collective;
    }
    sample->kept.count = steady_count;
    KT_SORT(&sample->kept, by_key);
    rank->collective_count = (size_t)kt_round((double)steady_count * scale);
    rank->collectives.items = sample->kept.items;
    rank->collectives.count = KT_MIN(steady_count, SAMPLE_SIZE);
}

void kt_collective_search_free(kt_collective_search *search)
{
    kt_array_free(&search->collectives.kept);
    kt_array_free(&search->pauses.kept);
    kt_map_free(&search->collectives.counts);
    kt_map_free(&search->pauses.counts);
}

const kt_collective *kt_match_collective(const kt_rank *reference, const kt_collective *collective, const kt_rank *rank)
{
    if (rank->number < 0 || !rank->collectives.count)
        return NULL;
    const kt_collective *own =
        bsearch(collective, rank->collectives.items, rank->collectives.count, sizeof *collective, by_key);
    if (!own || own->total == collective->total)
        return own;
    const kt_rank *shorter = own->total < collective->total ? rank : reference;
    return shorter->trust.is_complete ? NULL : own;
}

const kt_rank *kt_reference_rank(kt_job *job)
{
    int64_t *counts = kt_job_keep(job, job->ranks.count, sizeof *counts);
    size_t count = 0;
    KT_EACH(rank, &job->ranks)
        if (rank->number >= 0 && rank->collective_count)
            counts[count++] = (int64_t)rank->collective_count;
    int64_t usual = count ? kt_percentile(counts, count, 75) : -1;
    KT_EACH(rank, &job->ranks)
        if (rank->number >= 0 && (int64_t)rank->collective_count == usual)
            return rank;
    return NULL;
}
