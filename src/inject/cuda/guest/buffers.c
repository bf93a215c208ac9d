#include "base/os/thread.h"
#include "inject/cuda/activity.h"
#include "inject/cuda/attachment.h"
#include "inject/cuda/calls.h"
#include "inject/cuda/guest/guest.h"
#include "inject/cuda/recorder.h"
#include "inject/host/cpython.h"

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
    atomic_bool is_serial;  /* it asked for KIND_KERNEL */
    atomic_int flushes;     /* of the guest's own, that are under way */
    kt_function _Atomic latest_complete;
    int (*_Atomic is_python_running)(void);

    kt_mutex lock;
    guest_buffer_functions functions;
    guest_buffer buffer;
} self;

/* The guest's functions may be Python's, which must not be called once that has begun to shut down. */
static bool may_call_guest(void)
{
    return self.flushes || (!attachment_is_stopped() && (!self.is_python_running || self.is_python_running()));
}

/* Needs the lock, as the rest up to guest_take_records do. */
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

/* The next is asked for first, since PyTorch asks for its records only if one of its buffers is out. */
static void return_buffer(bool wants_next)
{
    guest_buffer full = self.buffer;
    self.buffer = (guest_buffer){0};
    if (wants_next)
        request_buffer();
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
    if (!has_room(&self.buffer, step) && may_call_guest())
        return_buffer(true);
    if (!has_room(&self.buffer, step))
        return;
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
    bool has_next = self.functions.request && used && activity_next_record(buffer, used, &next) == CUPTI_SUCCESS;
    clock_scale scale = has_next ? guest_measure_clock() : (clock_scale){0};
    while (has_next) {
        const CUpti_Activity *record = next;
        has_next = activity_next_record(buffer, used, &next) == CUPTI_SUCCESS;
        if (is_guests(record))
            copy_record(record, (size_t)((has_next ? (uint8_t *)next : buffer + used) - (const uint8_t *)record),
                        scale);
    }
    if (self.wanted && may_call_guest())
        request_buffer();
    kt_unlock(&self.lock);
}

void guest_set_buffer_functions(guest_buffer_functions functions)
{
    if (functions.complete && atomic_exchange(&self.latest_complete, functions.complete) != functions.complete) {
        kt_stream_outlast_drivers(recorder.stream); /* its last flush must come before the guest's destructors */
        int (*is_python_running)(void) = KT_PYTHON(int, "Py_IsInitialized", (void));
        self.is_python_running = is_python_running && is_python_running() ? is_python_running : NULL;
    }
    kt_lock(&self.lock);
    if (functions.complete != self.functions.complete)
        return_buffer(false);
    self.functions = functions;
    calls_filter.has_guest = true;
    kt_unlock(&self.lock);
}

/* A thread that has the lock does this itself, and may be waiting for the GIL. */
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
        owners_switch(OWNER_GUEST, true);
    }
    CUptiResult result = attachment_trace_for_guest(kind, is_wanted, self.is_serial);
    if (is_wanted && result == CUPTI_SUCCESS) {
        self.wanted |= activity_bit(kind);
        keep_a_buffer();
    } else {
        self.wanted &= ~activity_bit(kind);
        owners_switch(OWNER_GUEST, self.wanted != 0);
    }
    return result;
}

CUptiResult guest_flush(uint32_t flags)
{
    self.flushes++;
    CUptiResult result = activity_flush_for_guest(flags);
    self.flushes--;
    kt_lock(&self.lock);
    return_buffer(self.wanted != 0);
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
