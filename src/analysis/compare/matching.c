#include "analysis/compare/matching.h"

#include "base/hash.h"

static kt_match *match_for(kt_matches *matches, kt_map *places, const kt_runs *sides, const kt_measure *measure)
{
    uint64_t key = kt_hash_mix(kt_hash_text(measure->name), measure->kind);
    key = measure->shapes ? kt_hash_mix(key, kt_hash_text(measure->shapes)) : key;
    uint64_t place = kt_map_get(places, key);
    if (place)
        return &matches->all.items[place - 1];
    kt_match match = {0};
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        match.times[side] = kt_arena_allocate(&matches->arena, sides[side].count * sizeof(kt_estimate));
        if (!match.times[side])
            return NULL;
        for (size_t run = 0; run < sides[side].count; run++)
            match.times[side][run] = kt_exact(0);
    }
    if (!kt_array_push(&matches->all, match) || !kt_map_put(places, key, matches->all.count))
        return NULL;
    return kt_array_last(&matches->all);
}

static kt_status match_by_name(const kt_runs *sides, kt_basis basis, kt_matches *matches, kt_map *places)
{
    for (size_t side = 0; side < KT_SIDE_COUNT; side++) {
        for (size_t run = 0; run < sides[side].count; run++) {
            KT_EACH(measure, &sides[side].items[run].measures) {
                if (!(measure->time[basis].value > 0))
                    continue; /* it ran only during start-up */
                kt_match *match = match_for(matches, places, sides, measure);
                if (!match)
                    return kt_fail_memory();
                match->measures[side] = match->measures[side] ? match->measures[side] : measure;
                match->times[side][run] = measure->time[basis];
            }
        }
    }
    return KT_OK;
}

static const kt_measure *only_on(const kt_match *match, kt_side side)
{
    const kt_measure *measure = match->measures[side];
    return measure && measure->place && !match->measures[side == KT_BASE ? KT_NEWER : KT_BASE] ? measure : NULL;
}

static uint64_t place_key(const kt_measure *measure)
{
    return kt_hash_mix(kt_hash_text(measure->path), (uint64_t)measure->place << 8 | measure->kind);
}

/* A recorder names a shader by its entry point, '#' and a hash of its code. */
static bool have_same_stem(const char *one, const char *other)
{
    const char *mark = strrchr(one, '#');
    return mark && strncmp(one, other, (size_t)(mark - one) + 1) == 0;
}

/* A place alone would pair any two programs, so with no label around it the frames must be alike in other ways. */
static bool are_the_same(const kt_measure *base, const kt_measure *newer, bool share_a_name)
{
    return base->path[0] || have_same_stem(base->name, newer->name) ||
           (share_a_name && base->siblings == newer->siblings);
}

static kt_status match_by_place(kt_matches *matches, kt_map *places)
{
    bool share_a_name = false;
    KT_EACH(match, &matches->all) {
        const kt_measure *vanished = only_on(match, KT_BASE);
        share_a_name |=
            match->measures[KT_BASE] && match->measures[KT_NEWER] && kt_is_on_gpu(match->measures[KT_BASE]->kind);
        if (vanished && !kt_map_put(places, place_key(vanished), (uint64_t)(match - matches->all.items) + 1))
            return kt_fail_memory();
    }
    KT_EACH(match, &matches->all) {
        const kt_measure *appeared = only_on(match, KT_NEWER);
        uint64_t place = appeared ? kt_map_take(places, place_key(appeared)) : 0;
        kt_match *old = place ? &matches->all.items[place - 1] : NULL;
        if (old && are_the_same(old->measures[KT_BASE], appeared, share_a_name)) {
            old->measures[KT_NEWER] = appeared;
            old->times[KT_NEWER] = match->times[KT_NEWER];
            match->measures[KT_NEWER] = NULL;
        }
    }
    return KT_OK;
}

kt_status kt_match_runs(const kt_runs sides[KT_SIDE_COUNT], kt_basis basis, kt_matches *matches)
{
    kt_map places = {0};
    kt_status status = match_by_name(sides, basis, matches, &places);
    kt_map_clear(&places);
    if (status == KT_OK)
        status = match_by_place(matches, &places);
    kt_map_free(&places);
    return status;
}

void kt_matches_free(kt_matches *matches)
{
    kt_array_free(&matches->all);
    kt_arena_free(&matches->arena);
}
