/* Watches a program's pace while nothing is recorded, for `record --trigger slow`.
 *
 * Whatever a program repeats is a series of beats: its frames, each of its scopes, the launches of each kernel. Every
 * series is held to its own recent past. The program has become slower when most of them have, for several rounds on
 * end. A pause, as for a checkpoint, is one long round. In another phase, such as an evaluation, some series change
 * and others stop, and those that have stopped count against. */
#ifndef KT_TRACE_PACE_H
#define KT_TRACE_PACE_H

#include "base/memory.h"

#include <stdatomic.h>

typedef enum kt_beat {
    KT_BEAT_FRAME,
    KT_BEAT_SCOPE,
    KT_BEAT_LAUNCH,
} kt_beat;

/* Series are told apart by a hash. Two that share a counter are one series. */
#define KT_PACE_SCOPES 255
#define KT_PACE_LAUNCHES 1024
#define KT_PACE_SERIES (1 + KT_PACE_SCOPES + KT_PACE_LAUNCHES)

/* All zeros is one that has seen nothing. */
typedef struct kt_pace {
    _Atomic uint32_t counts[KT_PACE_SERIES];

    /* The rest is the watching thread's. */
    uint32_t seen[KT_PACE_SERIES];
    struct kt_series *series[KT_PACE_SERIES];
    bool has_beats;
    uint32_t steady_kinds; /* a bit for each kt_beat of which a series has been steady */
} kt_pace;

/* For any thread. A beat may be lost to another thread's, which is cheaper than a locked addition. */
static inline void kt_pace_count(kt_pace *pace, kt_beat kind, uint64_t key)
{
    uint32_t hash = (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    size_t place = kind == KT_BEAT_FRAME   ? 0
                   : kind == KT_BEAT_SCOPE ? 1 + hash % KT_PACE_SCOPES
                                           : 1 + KT_PACE_SCOPES + hash % KT_PACE_LAUNCHES;
    _Atomic uint32_t *count = &pace->counts[place];
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1, memory_order_relaxed);
}

typedef struct kt_slowdown {
    double ratio;     /* of the time for a step to the usual one */
    int64_t round_ns; /* holds at least one step */
} kt_slowdown;

/* Call it every few milliseconds. True if the program has become slower; then it is not so again within the hour
 * unless it is slower still. A null `slowdown` keeps watching, and reports nothing. */
bool kt_pace_watch(kt_pace *pace, int64_t now_ns, kt_slowdown *slowdown);

/* In place of that while the pace is not the program's own, as when it is being recorded. */
void kt_pace_skip(kt_pace *pace);

/* Starts anew, while threads may be counting. */
void kt_pace_forget(kt_pace *pace);
void kt_pace_destroy(kt_pace *pace);

#endif
