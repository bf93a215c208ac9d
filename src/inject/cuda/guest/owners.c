#include "base/os/thread.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/guest/guest.h"
#include "inject/cuda/records.h"

#define CHANGE_LIMIT 256 /* far more than there are windows while CUPTI holds one buffer */

/* Correlation ids count up, so the calls from this one on are these owners'. */
typedef struct change {
    uint32_t correlation;
    unsigned owners;
} change;

static struct {
    atomic_bool is_guest_tracing;
    atomic_uint latest; /* the owners since the last change */

    kt_mutex lock;
    change changes[CHANGE_LIMIT];
    size_t count; /* of all that there have been */
} self;

/* With no guest, CUPTI traces only what the recorder has asked for. */
static unsigned current_owners(void)
{
    return !self.is_guest_tracing ? OWNER_RECORDER : calls_filter.is_on ? OWNER_RECORDER | OWNER_GUEST : OWNER_GUEST;
}

void owners_set_guest(bool is_tracing)
{
    calls_filter.has_guest = true;
    self.is_guest_tracing = is_tracing;
}

void owners_note_call(uint32_t correlation)
{
    if (current_owners() == self.latest)
        return;
    kt_lock(&self.lock);
    unsigned owners = current_owners();
    if (atomic_exchange(&self.latest, owners) != owners)
        self.changes[self.count++ % CHANGE_LIMIT] = (change){correlation, owners};
    kt_unlock(&self.lock);
}

unsigned owners_of(const CUpti_Activity *record)
{
    uint32_t correlation = calls_filter.has_guest ? records_correlation(record) : 0;
    if (!correlation)
        return current_owners();
    unsigned owners = OWNER_RECORDER;
    kt_lock(&self.lock);
    for (size_t age = 1; age <= KT_MIN(self.count, CHANGE_LIMIT); age++) {
        const change *change = &self.changes[(self.count - age) % CHANGE_LIMIT];
        if ((int32_t)(correlation - change->correlation) >= 0) {
            owners = change->owners;
            break;
        }
    }
    kt_unlock(&self.lock);
    return owners;
}
