#include "base/os/thread.h"
#include "inject/cuda/activity.h"
#include "inject/cuda/attachment.h"
#include "inject/cuda/guest/guest.h"
#include "inject/cuda/recorder.h"

#define RECORD_ALIGNMENT 8

/* Of CUPTI 13.2. Each info begins with its size, and then has only what user-defined records need. */
typedef void CUPTIAPI scoped_request(uint8_t **buffer, size_t *size, size_t *record_limit, size_t *info);
typedef void CUPTIAPI scoped_complete(uint8_t *buffer, size_t size, size_t used, size_t *info);

typedef struct guest_buffer {
    uint8_t *bytes;
    size_t size, used, records, record_limit;
} guest_buffer;

static struct {
    activity_kinds wanted;
    activity_kinds awaited; /* also those whose records may still come */
    atomic_bool is_serial;  /* it asked for KIND_KERNEL, which cannot be had beside the recorder's kind */

    kt_mutex lock;
    guest_buffer_functions functions;
    kt_function latest_complete;
    guest_buffer buffer;
} self;

/* Needs the lock, as the next three do. */
static void request_buffer(void)
{
    guest_buffer *buffer = &self.buffer;
    if (buffer->bytes || !self.functions.request)
        return;
    if (self.functions.are_scoped)
        ((scoped_request *)self.functions.request)(&buffer->bytes, &buffer->size, &buffer->record_limit,
                                                   &(size_t){sizeof(size_t)});
    else
        ((CUpti_BuffersCallbackRequestFunc)self.functions.request)(&buffer->bytes, &buffer->size,
                                                                   &buffer->record_limit);
}

static void return_buffer(void)
{
    guest_buffer full = self.buffer;
    self.buffer = (guest_buffer){0};
    if (full.bytes && self.functions.are_scoped)
        ((scoped_complete *)self.functions.complete)(full.bytes, full.size, full.used, (size_t[4]){sizeof(size_t[4])});
    else if (full.bytes)
        ((CUpti_BuffersCallbackCompleteFunc)self.functions.complete)(NULL, 0, full.bytes, full.size, full.used);
}

static bool has_room(const guest_buffer *buffer, size_t size)
{
    return buffer->bytes && buffer->used + size <= buffer->size &&
           (!buffer->record_limit || buffer->records < buffer->record_limit);
}

static void copy_record(const CUpti_Activity *record, size_t size, clock_scale scale)
{
    size_t step = (size + RECORD_ALIGNMENT - 1) / RECORD_ALIGNMENT * RECORD_ALIGNMENT;
    if (!has_room(&self.buffer, step)) {
        return_buffer();
        request_buffer();
        if (!has_room(&self.buffer, step))
            return;
    }
    CUpti_Activity *copy = memcpy(self.buffer.bytes + self.buffer.used, record, size);
    self.buffer.used += step;
    self.buffer.records++;
    guest_convert_times(copy, size, scale);
    if (self.is_serial && copy->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        copy->kind = CUPTI_ACTIVITY_KIND_KERNEL;
}

/* The records of single API calls can be turned on with no kind. */
static bool is_guests(const CUpti_Activity *record)
{
    if (!activity_is_recorders(record->kind))
        return true;
    return self.awaited & activity_bit(record->kind) && owners_of(record) & OWNER_GUEST;
}

/* Only CUPTI knows how long a record is, and tells it by where the next one begins. */
void guest_take_records(uint8_t *buffer, size_t used)
{
    kt_lock(&self.lock);
    CUpti_Activity *next = NULL;
    bool has_next =
        self.functions.request && used && driver.cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS;
    clock_scale scale = has_next ? guest_measure_clock() : (clock_scale){0};
    while (has_next) {
        const CUpti_Activity *record = next;
        has_next = driver.cuptiActivityGetNextRecord(buffer, used, &next) == CUPTI_SUCCESS;
        if (is_guests(record))
            copy_record(record, (size_t)((has_next ? (uint8_t *)next : buffer + used) - (const uint8_t *)record), scale);
    }
    kt_unlock(&self.lock);
}

void guest_set_buffer_functions(guest_buffer_functions functions)
{
    kt_lock(&self.lock);
    if (functions.complete != self.functions.complete)
        return_buffer();
    if (functions.complete && functions.complete != self.latest_complete) {
        self.latest_complete = functions.complete;
        kt_stream_outlast_drivers(recorder.stream); /* its last flush must come before the guest's destructors */
    }
    self.functions = functions;
    owners_set_guest(self.wanted != 0);
    kt_unlock(&self.lock);
}

/* PyTorch asks for its records only if one of its buffers is out. A thread that has the lock is filling one. */
static void keep_a_buffer(void)
{
    if (!kt_try_lock(&self.lock))
        return;
    request_buffer();
    kt_unlock(&self.lock);
}

CUptiResult guest_want_kind(CUpti_ActivityKind kind, bool is_wanted)
{
    if (is_wanted && (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        self.is_serial = kind == CUPTI_ACTIVITY_KIND_KERNEL;
    kind = kind == CUPTI_ACTIVITY_KIND_KERNEL ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : kind;
    if (is_wanted) {
        self.awaited |= activity_bit(kind);
        owners_set_guest(true);
    }
    CUptiResult result = attachment_trace_for_guest(kind, is_wanted);
    if (is_wanted && result == CUPTI_SUCCESS) {
        self.wanted |= activity_bit(kind);
        keep_a_buffer();
    } else {
        self.wanted &= ~activity_bit(kind);
        owners_set_guest(self.wanted != 0);
    }
    return result;
}

CUptiResult guest_flush(uint32_t flags)
{
    CUptiResult result = driver.cuptiActivityFlushAll(flags);
    kt_lock(&self.lock);
    return_buffer();
    if (self.wanted)
        request_buffer();
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
        self.awaited &= self.wanted;
    kt_unlock(&self.lock);
    return result;
}

void guest_forget_activity(void)
{
    for (CUpti_ActivityKind kind = 0; kind < ACTIVITY_KIND_LIMIT; kind++)
        if (self.wanted & activity_bit(kind))
            guest_want_kind(kind, false);
    self.awaited = 0;
    guest_set_buffer_functions((guest_buffer_functions){0});
}
