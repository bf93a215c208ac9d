/* Which parts of a trace are whose. */
#include "analysis/job/passes.h"

bool kt_holds_job(const kt_trace *trace)
{
    int32_t first = -1;
    KT_EACH(process, &trace->processes) {
        if (first < 0)
            first = process->rank;
        else if (process->rank >= 0 && process->rank != first)
            return true;
    }
    return false;
}

/* `places` leads from a rank's number to 1 + the place of its portion. Null when memory runs out. */
static kt_portion *portion_of(kt_portions *portions, kt_map *places, int32_t number)
{
    uint64_t place = kt_map_get(places, (uint64_t)number);
    if (place)
        return &portions->items[place - 1];
    bool is_added = kt_array_push(portions, (kt_portion){.number = number}) &&
                    kt_map_put(places, (uint64_t)number, portions->count);
    return is_added ? kt_array_last(portions) : NULL;
}

/* Sets each track's entry of `owners`. */
static bool deal_tracks(const kt_trace *trace, kt_portions *portions, kt_map *places, kt_portion **owners)
{
    /* What is said of a whole job goes with the processes that have no rank, even if there are none. */
    if ((kt_holds_job(trace) || !trace->processes.count) && !portion_of(portions, places, -1))
        return false;
    for (uint32_t i = 0; i < trace->processes.count; i++) {
        kt_portion *portion = portion_of(portions, places, trace->processes.items[i].rank);
        if (!portion || !kt_array_push(&portion->processes, i))
            return false;
    }
    owners[0] = portions->items;
    owners[0]->has_trackless = true;
    for (uint32_t i = 1; i < trace->tracks.count; i++) {
        owners[i] = portion_of(portions, places, trace->processes.items[trace->tracks.items[i].process].rank);
        if (!owners[i] || !kt_array_push(&owners[i]->tracks, i))
            return false;
    }
    return true;
}

static bool deal_events(const kt_events *events, kt_portion *const *owners)
{
    for (uint32_t i = 0; i < events->count; i++) {
        const kt_event *event = &events->items[i];
        kt_portion *owner = owners[event->track];
        kt_indices *places = kt_is_on_gpu(event->kind) ? &owner->gpu
                             : kt_is_mark(event->kind) ? &owner->marks
                                                       : &owner->host;
        if (!kt_array_push(places, i))
            return false;
    }
    return true;
}

kt_status kt_apportion(const kt_trace *trace, kt_portions *portions)
{
    kt_map places = {0};
    kt_portion **owners = (kt_portion **)kt_allocate(NULL, trace->tracks.count, sizeof(kt_portion *));
    bool is_good = owners && deal_tracks(trace, portions, &places, owners) && deal_events(&trace->gpu, owners) &&
                   deal_events(&trace->host, owners) && deal_events(&trace->marks, owners);
    kt_free(NULL, (void *)owners);
    kt_map_free(&places);
    return is_good ? KT_OK : kt_fail_memory();
}

void kt_portions_free(kt_portions *portions)
{
    KT_EACH(portion, portions) {
        kt_indices *const all[] = {&portion->processes, &portion->tracks, &portion->gpu, &portion->host,
                                   &portion->marks};
        for (size_t i = 0; i < KT_COUNT(all); i++)
            kt_array_free(all[i]);
    }
    kt_array_free(portions);
}
