/* CUPTI keeps the recorder's clock, since one that is registered later puts the GPU's times far off. */
#include "base/clock.h"
#include "inject/cuda/guest/guest.h"

#include <math.h>
#include <stdatomic.h>
#include <time.h>

#define READING_TRIES 3
#define TIME_LIMIT 5

static struct {
    CUpti_TimestampCallbackFunc _Atomic clock;
    _Atomic uint64_t first_ours, first_theirs; /* when it was set */
} self;

/* Where a kind of record has its times. Later versions of a record begin as these do. */
#define AT(type, member) offsetof(CUpti_Activity##type, member)
#define SPAN(type) AT(type, start), AT(type, end)
#define KERNEL_TIMES SPAN(Kernel9), AT(Kernel9, completed), AT(Kernel9, queued), AT(Kernel9, submitted)

static const uint8_t time_offsets[][TIME_LIMIT] = {
    [CUPTI_ACTIVITY_KIND_KERNEL] = {KERNEL_TIMES},
    [CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = {KERNEL_TIMES},
    [CUPTI_ACTIVITY_KIND_MEMCPY] = {SPAN(Memcpy5)},
    [CUPTI_ACTIVITY_KIND_MEMCPY2] = {SPAN(MemcpyPtoP4)},
    [CUPTI_ACTIVITY_KIND_MEMSET] = {SPAN(Memset4)},
    [CUPTI_ACTIVITY_KIND_DRIVER] = {SPAN(API)},
    [CUPTI_ACTIVITY_KIND_RUNTIME] = {SPAN(API)},
    [CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API] = {SPAN(API)},
    [CUPTI_ACTIVITY_KIND_OVERHEAD] = {SPAN(Overhead)},
    [CUPTI_ACTIVITY_KIND_SYNCHRONIZATION] = {SPAN(Synchronization)},
    [CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] = {SPAN(UnifiedMemoryCounter2)},
    [CUPTI_ACTIVITY_KIND_GRAPH_TRACE] = {SPAN(GraphTrace2)},
    [CUPTI_ACTIVITY_KIND_JIT] = {SPAN(Jit)},
    [CUPTI_ACTIVITY_KIND_MEMORY] = {SPAN(Memory)},
    [CUPTI_ACTIVITY_KIND_MEMORY2] = {AT(Memory3, timestamp)},
    [CUPTI_ACTIVITY_KIND_MEMORY_POOL] = {AT(MemoryPool2, timestamp)},
    [CUPTI_ACTIVITY_KIND_MARKER] = {AT(Marker2, timestamp)},
    [CUPTI_ACTIVITY_KIND_ENVIRONMENT] = {AT(Environment, timestamp)},
#if CUPTI_API_VERSION >= 26
    [CUPTI_ACTIVITY_KIND_CUDA_EVENT] = {AT(CudaEvent2, deviceTimestamp)},
#endif
};

uint64_t guest_now(void)
{
    CUpti_TimestampCallbackFunc clock = self.clock;
    if (clock)
        return clock();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)(now.tv_sec * KT_SECOND + now.tv_nsec);
}

/* The quickest try is the one that nothing interrupted. */
static clock_scale read_both(void)
{
    clock_scale best = {0};
    int64_t shortest_ns = INT64_MAX;
    for (int i = 0; i < READING_TRIES; i++) {
        int64_t start_ns = kt_now_ns();
        uint64_t theirs = guest_now();
        int64_t taken_ns = kt_now_ns() - start_ns;
        if (taken_ns < shortest_ns) {
            shortest_ns = taken_ns;
            best = (clock_scale){(uint64_t)(start_ns + taken_ns / 2), theirs, .rate = 1};
        }
    }
    return best;
}

void guest_set_clock(CUpti_TimestampCallbackFunc clock)
{
    if (atomic_exchange(&self.clock, clock) == clock)
        return;
    clock_scale first = read_both();
    self.first_ours = first.ours;
    self.first_theirs = first.theirs;
}

/* PyTorch's clock counts cycles, so its rate is measured. The usual one runs as ours does. */
clock_scale guest_measure_clock(void)
{
    clock_scale now = read_both();
    if (self.clock && now.ours > self.first_ours)
        now.rate = (double)(int64_t)(now.theirs - self.first_theirs) / (double)(now.ours - self.first_ours);
    return now;
}

/* A time of 0 is one that was not taken. */
void guest_convert_times(CUpti_Activity *record, size_t size, clock_scale scale)
{
    if (record->kind >= KT_COUNT(time_offsets))
        return;
    for (size_t i = 0; i < TIME_LIMIT; i++) {
        size_t offset = time_offsets[record->kind][i];
        uint64_t time = 0;
        if (offset && offset + sizeof time <= size)
            memcpy(&time, (char *)record + offset, sizeof time);
        if (time) {
            time = scale.theirs + (uint64_t)llround((double)(int64_t)(time - scale.ours) * scale.rate);
            memcpy((char *)record + offset, &time, sizeof time);
        }
    }
}
