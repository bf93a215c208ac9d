/* Thins out a thread's polls of events or fences, which a loop makes by the million. What is kept shows when the loop
 * began, that it went on, and when each object was first seen to be set. */
#ifndef KT_INJECT_POLLING_H
#define KT_INJECT_POLLING_H

#include "base/clock.h"
#include "base/hash.h"

#define KT_POLL_PERIOD_NS KT_MILLISECOND

/* Zero it whenever the thread makes a call of another kind. */
typedef struct kt_polling {
    int64_t first_ns, kept_ns; /* when the loop's first poll began, and the latest that was kept */
    uint64_t seen[16];         /* objects that were found set */
} kt_polling;

/* Whether to record a poll. The gaps between those that fail double, up to the period. */
static inline bool kt_keeps_poll(kt_polling *loop, uint64_t object, bool is_set, int64_t start_ns)
{
    uint64_t *seen = &loop->seen[kt_hash_mix(0, object) % KT_COUNT(loop->seen)];
    bool is_news = is_set && *seen != object;
    if (!is_news && start_ns - loop->kept_ns < KT_MIN(loop->kept_ns - loop->first_ns, KT_POLL_PERIOD_NS))
        return false;
    if (is_news)
        *seen = object;
    if (!loop->first_ns)
        loop->first_ns = start_ns;
    loop->kept_ns = start_ns;
    return true;
}

#endif
