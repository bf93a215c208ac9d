#include "inject/cuda/activity.h"

#include "base/os/thread.h"
#include "base/text.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/guest/guest.h"
#include "inject/cuda/recorder.h"
#include "inject/cuda/records.h"

/* CUPTI keeps a buffer while any kernel in it is unfinished, so on a busy GPU only small ones come back soon. */
#define BUFFER_SIZE ((size_t)64 << 10)
#define BUFFER_LIMIT 4096 /* past it, CUPTI must give back the buffers of unfinished work too */
#define FLUSH_PERIOD_NS (250 * KT_MILLISECOND)
#define SETTLING_LIMIT_NS (3 * KT_SECOND)
#define SETTLING_PERIOD_NS (10 * KT_MILLISECOND)
#define GUESTS_PATIENCE_NS (200 * KT_MILLISECOND)
#define MIGRATION_QUEUE_SIZE 8191                /* the driver's, which only a flush empties; the rest are lost */
#define MIGRATION_PERIOD_NS (2 * KT_MILLISECOND) /* a kernel that does nothing but fault fills it in 16 */
#define MIGRATIONS CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER

static const struct {
    CUpti_ActivityKind kind;
    const char *needed_for; /* null for what the diagnosis can do without */
} kinds[] = {
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "Kernels"}, /* KIND_KERNEL would run them one at a time */
    {CUPTI_ACTIVITY_KIND_MEMCPY, "Copies"},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, NULL},
    {CUPTI_ACTIVITY_KIND_MEMSET, "Fills"},
    {CUPTI_ACTIVITY_KIND_MEMORY2, NULL},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, NULL},
};

static struct {
    atomic_int lent; /* buffers that CUPTI has */
    int64_t flushed_ns;
    atomic_bool has_migrations;
    kt_worker migration_flusher;
    activity_kinds ours, guests; /* that are wanted now */
    atomic_size_t guests_drops;
    bool is_serial; /* the guest has asked for KIND_KERNEL, which then stands for the concurrent kind */

    kt_mutex lock;
    _Atomic int64_t kernels, migrations;
    int64_t dropped;
    bool has_unknown_drops;
} self;

bool activity_is_recorders(CUpti_ActivityKind kind)
{
    for (size_t i = 0; i < KT_COUNT(kinds); i++)
        if (kinds[i].kind == kind)
            return true;
    return kind == MIGRATIONS;
}

static uint64_t CUPTIAPI read_clock(void)
{
    return (uint64_t)kt_now_ns();
}

/* Declining crashes CUPTI before 12.9: https://github.com/pytorch/kineto/issues/1275 */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = kt_reallocate(NULL, NULL, BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *record_limit = 0;
    self.lent += *buffer != NULL;
}

/* Needs the lock. */
static void count_drops(CUptiResult result, size_t dropped)
{
    if (result == CUPTI_SUCCESS) {
        self.dropped += (int64_t)dropped;
        self.guests_drops += self.guests ? dropped : 0;
        kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "CUPTI had no room for them", (int64_t)dropped);
    } else if (!self.has_unknown_drops) {
        self.has_unknown_drops = true;
        kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "CUPTI would not say how many records it dropped", -1);
    }
}

static void ask_for_drops(void)
{
    size_t dropped = 0;
    CUptiResult result = driver.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    kt_lock(&self.lock);
    count_drops(result, dropped);
    kt_unlock(&self.lock);
}

CUptiResult activity_next_record(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    CUptiResult result = driver.cuptiActivityGetNextRecord(buffer, used, record);
    if (result == CUPTI_SUCCESS && (*record)->kind == CUPTI_ACTIVITY_KIND_KERNEL)
        (*record)->kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    return result;
}

static void take_records(uint8_t *buffer, size_t used)
{
    kt_lock(&self.lock);
    int64_t now_ns = kt_now_ns();
    CUptiResult result = CUPTI_SUCCESS;
    for (CUpti_Activity *record = NULL;
         used && (result = activity_next_record(buffer, used, &record)) == CUPTI_SUCCESS;) {
        if (owners_of(record) & OWNER_RECORDER) {
            self.migrations += record->kind == MIGRATIONS;
            self.kernels += records_is_launched_kernel(record);
            records_add(record, now_ns);
        }
    }
    if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "CUPTI left a buffer unreadable", -1);
    kt_unlock(&self.lock);
    kt_stream_relieve(recorder.stream);
}

/* Records are read here and now, since the names in them are CUPTI's and another client may shut it down. */
static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    if (!buffer)
        return;
    if (calls_filter.has_guest)
        guest_take_records(buffer, used);
    if (recorder_is_live())
        take_records(buffer, used);
    kt_free(NULL, buffer);
    self.lent--;
}

CUptiResult activity_attach(void)
{
    /* Times that the GPU writes to its own memory are lost when a kernel faults. Not every device allows this. */
    driver.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED, &(size_t){1}, &(uint8_t){1});
    CUptiResult result = driver.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
    if (result == CUPTI_SUCCESS)
        result = driver.cuptiActivityRegisterTimestampCallback(read_clock);
    if (result == CUPTI_SUCCESS)
        result = driver.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
    return result;
}

static CUptiResult switch_kind(CUpti_ActivityKind kind, bool on)
{
    kind = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && self.is_serial ? CUPTI_ACTIVITY_KIND_KERNEL : kind;
    return on ? driver.cuptiActivityEnable(kind) : driver.cuptiActivityDisable(kind);
}

static CUptiResult want(activity_kinds *wanted, const activity_kinds *others, CUpti_ActivityKind kind, bool on)
{
    CUptiResult result = *others & activity_bit(kind) ? CUPTI_SUCCESS : switch_kind(kind, on);
    *wanted = on && result == CUPTI_SUCCESS ? *wanted | activity_bit(kind) : *wanted & ~activity_bit(kind);
    return result;
}

static bool traces_kernels(uint64_t wanted)
{
    return wanted & activity_bit(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

static void warn_of_guest(void)
{
    if (traces_kernels(self.ours) && self.guests & activity_bit(CUPTI_ACTIVITY_KIND_GRAPH_TRACE))
        recorder_warn(true, "The program's own profiler has CUPTI time graphs whole, so their kernels are missing.");
    if (traces_kernels(self.ours) && self.is_serial)
        recorder_warn(false, "The program's own profiler has its kernels run one at a time, while it is on.");
}

/* CUPTI traces kernels in one way at a time. A guest gets the way that it asks for, as its PC sampling needs to. */
static CUptiResult serialise_kernels(bool is_serial)
{
    bool must_switch = is_serial != self.is_serial && traces_kernels(self.ours | self.guests);
    if (must_switch)
        switch_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, false);
    self.is_serial = is_serial;
    CUptiResult result = must_switch ? switch_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true) : CUPTI_SUCCESS;
    if (result != CUPTI_SUCCESS) {
        self.is_serial = !is_serial;
        switch_kind(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true);
    }
    return result;
}

CUptiResult activity_switch_for_guest(CUpti_ActivityKind kind, bool on, bool is_serial)
{
    bool is_for_kernels = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    CUptiResult result = is_for_kernels && on ? serialise_kernels(is_serial) : CUPTI_SUCCESS;
    if (result == CUPTI_SUCCESS)
        result = want(&self.guests, &self.ours, kind, on);
    if (is_for_kernels && !traces_kernels(self.guests))
        serialise_kernels(false);
    warn_of_guest();
    return result;
}

/* A forced flush gives up on the kernels that are running, so those are first given a moment. */
CUptiResult activity_flush_for_guest(uint32_t flags)
{
    int64_t deadline_ns = kt_now_ns() + GUESTS_PATIENCE_NS;
    while (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED && traces_kernels(self.ours) && kt_now_ns() < deadline_ns &&
           driver.cuptiActivityFlushAll(0) == CUPTI_SUCCESS && self.lent > 0)
        kt_sleep_ns(KT_MILLISECOND);
    return driver.cuptiActivityFlushAll(flags);
}

CUptiResult activity_configure_for_guest(CUpti_ActivityUnifiedMemoryCounterConfig *counters, uint32_t count)
{
    bool turns_ours_off = self.has_migrations && counters && count && !counters->enable;
    return turns_ours_off ? CUPTI_SUCCESS : driver.cuptiActivityConfigureUnifiedMemoryCounter(counters, count);
}

size_t activity_take_guests_drops(void)
{
    return atomic_exchange(&self.guests_drops, 0);
}

static void warn_of_migrations(CUptiResult result)
{
    if (result != CUPTI_SUCCESS)
        recorder_warn(false, "Migrations of unified memory are not recorded: %s gave %s.", driver.cupti_name,
                      driver_result_name(result));
}

static bool traces_migrations(void)
{
    return self.ours & activity_bit(MIGRATIONS);
}

static void flush_migrations(void *user)
{
    (void)user;
    if (!traces_migrations())
        return;
    driver.cuptiActivityFlushAll(0);
    if (atomic_exchange(&self.migrations, 0) >= MIGRATION_QUEUE_SIZE)
        kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "migrations came faster than the driver could queue them",
                        -1);
}

static void start_migrations(void)
{
    if (!self.has_migrations || traces_migrations())
        return;
    warn_of_migrations(want(&self.ours, &self.guests, MIGRATIONS, true));
    if (!traces_migrations() || self.migration_flusher.is_running)
        return;
    self.migration_flusher = (kt_worker){.tick = flush_migrations, .period_ns = MIGRATION_PERIOD_NS};
    if (kt_worker_start(&self.migration_flusher) != KT_OK)
        recorder_warn(true, "Migrations of unified memory may be missing: %s.", kt_last_error());
}

bool activity_flush_migrations(void)
{
    if (!traces_migrations())
        return false;
    driver.cuptiActivityFlushAll(0);
    return true;
}

void activity_stop_migrations(void)
{
    if (traces_migrations())
        want(&self.ours, &self.guests, MIGRATIONS, false);
}

/* The faults themselves are left out, since tracing them slows the kernels that have them. */
void activity_add_migrations(bool is_on)
{
#define COUNTER(way)                                                  \
    {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, \
     CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_##way, .enable = 1}
    CUpti_ActivityUnifiedMemoryCounterConfig counters[] = {COUNTER(HTOD), COUNTER(DTOH)};
#undef COUNTER
    CUptiResult result = driver.cuptiActivityConfigureUnifiedMemoryCounter(counters, KT_COUNT(counters));
    warn_of_migrations(result);
    self.has_migrations = result == CUPTI_SUCCESS;
    if (is_on)
        start_migrations();
}

void activity_switch(bool on)
{
    if (on)
        start_migrations();
    for (size_t i = 0; i < KT_COUNT(kinds); i++) {
        CUptiResult result = want(&self.ours, &self.guests, kinds[i].kind, on);
        if (on && result != CUPTI_SUCCESS && kinds[i].needed_for)
            recorder_warn(true, "%s are not recorded: %s gave %s.", kinds[i].needed_for, driver.cupti_name,
                          driver_result_name(result));
    }
    warn_of_guest();
}

void activity_collect(void)
{
    int64_t now_ns = kt_now_ns();
    if (self.lent <= 0 || (self.lent < BUFFER_LIMIT && now_ns - self.flushed_ns < FLUSH_PERIOD_NS))
        return;
    self.flushed_ns = now_ns;
    driver.cuptiActivityFlushAll(0); /* a forced one would give up on the kernels that are running */
    if (self.lent >= BUFFER_LIMIT)
        driver.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    ask_for_drops();
}

static void finish(int64_t launches, uint32_t flush_flags)
{
    kt_worker_stop(&self.migration_flusher);
    driver.cuptiActivityFlushAll(flush_flags);
    ask_for_drops();
    kt_lock(&self.lock);
    int64_t missing = self.has_unknown_drops && self.kernels ? 0 : launches - self.kernels - self.dropped;
    self.kernels = launches; /* the next visit starts even */
    self.dropped = 0;
    kt_unlock(&self.lock);
    if (missing <= 0)
        return;
    kt_stream_count(recorder.stream, KT_EVENT_DROPPED, "CUPTI delivered no record of the kernel", missing);
    recorder_warn(true,
                  "CUPTI delivered nothing for %s of %s kernels. That happens when a tool in the process has CUPTI "
                  "linked in, and takes over; run the program without that tool.",
                  kt_format_count(missing).text, kt_format_count(launches).text);
}

void activity_finish(int64_t launches)
{
    finish(launches, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

/* A guest that is tracing always has a buffer out, and its running kernels must not be given up on. */
void activity_settle(int64_t launches)
{
    int64_t deadline_ns = kt_now_ns() + SETTLING_LIMIT_NS;
    do {
        kt_sleep_ns(SETTLING_PERIOD_NS);
        driver.cuptiActivityFlushAll(0);
    } while (self.lent > 0 && (!self.guests || self.kernels < launches) && kt_now_ns() < deadline_ns);
    finish(launches, self.guests ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}
