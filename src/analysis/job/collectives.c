/* The points at which ranks can be compared. Ranks run one program, so the third of a rank's ten events of one name is
 * the third of every other rank's ten. A rank that has nine matches none of them, unless it died. */
#include "analysis/model/collectives.h"
#include "analysis/job/passes.h"

#include "base/hash.h"

/* Keys are hashes, so each rank's lowest ones are a fair sample, and the same one. */
#define SAMPLE_SIZE 512

typedef KT_ARRAY(kt_collective) collectives;

/* Only these end at one moment on every rank: not a send or a receive, nor one with a root. */
static bool involves_all(const char *name)
{
    static const char *const names[] = {"allreduce", "allgather", "reducescatter", "alltoall", "barrier"};
    for (size_t i = 0; name && i < KT_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool list_collectives(const kt_trace *trace, collectives *found)
{
    KT_EACH(event, &trace->gpu) {
        if (event->kind != KT_EVENT_COMMUNICATION || (event->flags & KT_EVENT_UNTIMED))
            continue;
        const char *name = kt_collective_of(&trace->tables, event->name, event->detail);
        if (involves_all(name) &&
            !kt_array_push(found, (kt_collective){kt_hash_text(name), .presence = kt_range_of(event)}))
            return false;
    }
    return true;
}

static bool waits_for_gpu(const kt_trace *trace, const kt_event *call)
{
    const kt_event *copy = call->kind == KT_EVENT_COPY_CALL ? kt_first_launched_by(trace, call) : NULL;
    return call->kind == KT_EVENT_SYNC_CALL || (copy && copy->end_ns <= call->end_ns);
}

static bool add_pause(const kt_trace *trace, collectives *found, const kt_event *wait, int64_t end_ns)
{
    kt_collective pause = {kt_hash_text(kt_event_name(trace, wait)), .presence = {wait->end_ns, end_ns}};
    return kt_array_push(found, pause);
}

/* From the end of the last wait before a launch, to that launch or else to the end of the trace. */
static bool list_pauses(const kt_trace *trace, collectives *found)
{
    const kt_event *wait = NULL;
    KT_EACH(call, &trace->host) {
        if (!kt_is_call(call->kind) || (wait && call->start_ns < wait->end_ns))
            continue;
        if (wait && call->link) {
            if (!add_pause(trace, found, wait, call->start_ns))
                return false;
            wait = NULL;
        }
        wait = waits_for_gpu(trace, call) ? call : wait;
    }
    return !wait || add_pause(trace, found, wait, trace->end_ns);
}

/* Each comes with the hash of its name, and leaves with that of its name and its number. */
static bool number(collectives *found)
{
    kt_map counts = {0};
    kt_map numbers = {0};
    bool is_good = true;
    KT_EACH(collective, found)
        is_good = is_good && kt_map_put(&counts, collective->key, kt_map_get(&counts, collective->key) + 1);
    KT_EACH(collective, found) {
        uint64_t next = kt_map_get(&numbers, collective->key) + 1;
        is_good = is_good && kt_map_put(&numbers, collective->key, next);
        collective->total = kt_map_get(&counts, collective->key);
        collective->key = kt_hash_mix(kt_hash_mix(0, collective->key), next);
    }
    kt_map_free(&counts);
    kt_map_free(&numbers);
    return is_good;
}

static int by_key(const void *a, const void *b)
{
    const kt_collective *left = a;
    const kt_collective *right = b;
    return (left->key > right->key) - (left->key < right->key);
}

static bool is_steady(const kt_analysis *analysis, const kt_collective *collective)
{
    KT_EACH(device, &analysis->devices)
        if (collective->presence.start_ns >= device->steady.range.start_ns &&
            collective->presence.end_ns <= device->steady.range.end_ns)
            return true;
    return false;
}

kt_status kt_find_collectives(const kt_analysis *analysis, kt_rank *rank)
{
    collectives found = {0};
    bool is_good = list_collectives(analysis->trace, &found);
    rank->has_collectives = found.count >= KT_FEWEST_COLLECTIVES;
    if (!rank->has_collectives) {
        found.count = 0;
        is_good = is_good && list_pauses(analysis->trace, &found);
    }
    is_good = is_good && number(&found);
    KT_EACH(collective, &found)
        if (is_steady(analysis, collective))
            found.items[rank->collective_count++] = *collective;
    if (rank->collective_count)
        qsort(found.items, rank->collective_count, sizeof *found.items, by_key);
    rank->collectives.items = found.items;
    rank->collectives.count = KT_MIN(rank->collective_count, SAMPLE_SIZE);
    return is_good ? KT_OK : kt_fail_memory();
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
