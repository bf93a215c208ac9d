#include "base/os/thread.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/guest/guest.h"
#include "inject/cuda/records.h"

#define CHANGE_LIMIT 8192 /* far more than there are while CUPTI holds one buffer */

/* From this time on the work is these owners', as is that of this call and later ones: correlation ids count up. */
typedef struct change {
    int64_t time_ns;
    uint32_t correlation; /* 0 until there is a call */
    unsigned owners;
} change;

static struct {
    atomic_bool awaits_call;
    kt_mutex lock;
    unsigned tracers;
    change changes[CHANGE_LIMIT];
    size_t count; /* of all that there have been */
} self;

/* The latest has age 0. Null past the oldest that is kept. */
static change *change_of_age(size_t age)
{
    return age < KT_MIN(self.count, CHANGE_LIMIT) ? &self.changes[(self.count - 1 - age) % CHANGE_LIMIT] : NULL;
}

/* With no guest, CUPTI traces only what the recorder has asked for. */
void owners_switch(unsigned owner, bool on)
{
    kt_lock(&self.lock);
    self.tracers = on ? self.tracers | owner : self.tracers & ~owner;
    unsigned owners = self.tracers & OWNER_GUEST ? self.tracers : OWNER_RECORDER;
    if (owners != (self.count ? change_of_age(0)->owners : OWNER_RECORDER)) {
        self.changes[self.count++ % CHANGE_LIMIT] = (change){kt_now_ns(), .owners = owners};
        self.awaits_call = calls_filter.has_guest = true;
    }
    kt_unlock(&self.lock);
}

void owners_note_call(uint32_t correlation)
{
    if (!atomic_load_explicit(&self.awaits_call, memory_order_relaxed))
        return;
    kt_lock(&self.lock);
    change *waiting;
    for (size_t age = 0; (waiting = change_of_age(age)) && !waiting->correlation; age++)
        waiting->correlation = correlation;
    self.awaits_call = false;
    kt_unlock(&self.lock);
}

static bool comes_after(record_origin origin, const change *change)
{
    if (!origin.correlation)
        return origin.start_ns >= change->time_ns;
    return change->correlation && (int32_t)(origin.correlation - change->correlation) >= 0;
}

unsigned owners_of(const CUpti_Activity *record)
{
    if (!calls_filter.has_guest)
        return OWNER_RECORDER;
    record_origin origin = records_origin(record);
    kt_lock(&self.lock);
    const change *latest = change_of_age(0);
    for (size_t age = 1; latest && !comes_after(origin, latest); age++)
        latest = change_of_age(age);
    unsigned owners = latest ? latest->owners : OWNER_RECORDER;
    kt_unlock(&self.lock);
    return owners;
}
