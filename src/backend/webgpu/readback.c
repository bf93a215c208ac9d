#include "backend/webgpu/readback.h"

/* What WebGPU asks of the offset that queries are resolved to. */
#define RESOLVE_ALIGNMENT 256
#define LEAST_CAPACITY 4096
#define PROBE_BYTES 8

typedef enum map_state {
    UNRESOLVED,
    MAPPING,
    MAPPED,
    FAILED,
    ABANDONED,
} map_state;

/* All that a map's callback touches. It may come after the profiler and its allocator are gone, so this is malloc's,
 * and whichever of the two comes last frees it. */
typedef struct kt_wgpu_ticket {
    _Atomic map_state state;
} kt_wgpu_ticket;

void kt_wgpu_mapped_(void *ticket, bool has_succeeded)
{
    if (atomic_exchange(&((kt_wgpu_ticket *)ticket)->state, has_succeeded ? MAPPED : FAILED) == ABANDONED)
        kt_free(NULL, ticket);
}

static void abandon(kt_wgpu_ticket *ticket)
{
    if (atomic_exchange(&ticket->state, ABANDONED) != MAPPING)
        kt_free(NULL, ticket);
}

bool kt_wgpu_wait_for_buffer(const kt_wgpu *wgpu, void *buffer, size_t size)
{
    kt_wgpu_ticket ticket = {MAPPING};
    wgpu->driver.map(buffer, size, &ticket);
    while (atomic_load(&ticket.state) == MAPPING)
        wgpu->driver.poll(wgpu->instance, wgpu->device, true);
    if (atomic_load(&ticket.state) == FAILED)
        return false;
    wgpu->driver.unmap(buffer);
    return true;
}

/* Gathering */

bool kt_wgpu_has_queries(const kt_batch *batch)
{
    KT_EACH(segment, &batch->segments) {
        if (segment->end_slot > segment->first_slot)
            return true;
    }
    return false;
}

static kt_wgpu_readback *find_spare(kt_wgpu *wgpu)
{
    if (wgpu->spare_readbacks)
        return wgpu->spare_readbacks;
    const kt_allocator *allocator = &wgpu->gpu.profiler->allocator;
    kt_wgpu_readback *readback = KT_NEW(allocator, kt_wgpu_readback);
    kt_wgpu_ticket *ticket = readback ? KT_NEW(NULL, kt_wgpu_ticket) : NULL;
    if (!ticket) {
        kt_free(allocator, readback);
        return NULL;
    }
    *readback = (kt_wgpu_readback){.ranges.allocator = allocator, .ticket = ticket, .next = wgpu->readbacks};
    wgpu->readbacks = wgpu->spare_readbacks = readback;
    return readback;
}

void kt_wgpu_readback_add(kt_wgpu *wgpu, kt_wgpu_readback **readback, kt_batch *batch, size_t scope_count)
{
    kt_wgpu_readback *into = *readback ? *readback : find_spare(wgpu);
    if (!into || !kt_array_reserve(&into->ranges, into->ranges.count + batch->segments.count))
        return;
    if (!*readback)
        wgpu->spare_readbacks = into->next_spare;
    KT_EACH(segment, &batch->segments) {
        uint16_t count = (uint16_t)(segment->end_slot - segment->first_slot);
        if (!count)
            continue;
        size_t offset = (into->size + RESOLVE_ALIGNMENT - 1) / RESOLVE_ALIGNMENT * RESOLVE_ALIGNMENT;
        into->ranges.items[into->ranges.count++] = (kt_wgpu_range){segment->block, segment->first_slot, count, offset};
        into->size = offset + count * sizeof(uint64_t);
    }
    into->batch_count++;
    into->scope_count += scope_count;
    batch->driver = *readback = into;
}

/* Resolving */

static void release_buffers(const kt_wgpu *wgpu, kt_wgpu_readback *readback)
{
    kt_wgpu_release(wgpu, KT_WGPU_BUFFER, readback->resolved);
    kt_wgpu_release(wgpu, KT_WGPU_BUFFER, readback->mappable);
    readback->resolved = readback->mappable = NULL;
    readback->capacity = 0;
}

static bool ensure_buffers(const kt_wgpu *wgpu, kt_wgpu_readback *readback)
{
    if (readback->size <= readback->capacity)
        return true;
    release_buffers(wgpu, readback);
    size_t capacity = LEAST_CAPACITY;
    while (capacity < readback->size)
        capacity *= 2;
    readback->resolved = wgpu->driver.create_buffer(wgpu->device, capacity, KT_WGPU_FOR_RESOLVING);
    readback->mappable = wgpu->driver.create_buffer(wgpu->device, capacity, KT_WGPU_FOR_MAPPING);
    readback->capacity = readback->resolved && readback->mappable ? capacity : 0;
    return readback->capacity;
}

static void *finish(const kt_wgpu *wgpu, void *encoder)
{
    void *command_buffer = encoder ? wgpu->driver.finish(encoder, NULL) : NULL;
    kt_wgpu_release(wgpu, KT_WGPU_ENCODER, encoder);
    return command_buffer;
}

kt_wgpu_resolution kt_wgpu_readback_encode(kt_wgpu *wgpu, kt_wgpu_readback *readback)
{
    if (!ensure_buffers(wgpu, readback))
        return (kt_wgpu_resolution){0};
    /* A copy in the resolve's own encoder can read zeros: https://github.com/gfx-rs/wgpu/issues/6406 */
    void *resolver = wgpu->driver.create_encoder(wgpu->device);
    void *copier = wgpu->driver.create_encoder(wgpu->device);
    if (resolver && copier) {
        KT_EACH(range, &readback->ranges) {
            const kt_wgpu_queries *queries = range->block->driver;
            wgpu->driver.resolve(resolver, queries->set, range->first, range->count, readback->resolved, range->offset);
        }
        wgpu->driver.copy(copier, readback->resolved, readback->mappable, readback->size);
    }
    kt_wgpu_resolution resolution = {.command_buffers = {finish(wgpu, resolver), finish(wgpu, copier)}};
    resolution.count = resolution.command_buffers[0] && resolution.command_buffers[1] ? 2 : 0;
    return resolution;
}

void kt_wgpu_readback_map(kt_wgpu *wgpu, kt_wgpu_readback *readback, const kt_wgpu_resolution *resolution)
{
    for (size_t i = 0; i < KT_COUNT(resolution->command_buffers); i++)
        kt_wgpu_release(wgpu, KT_WGPU_COMMAND_BUFFER, resolution->command_buffers[i]);
    atomic_store(&readback->ticket->state, resolution->count ? MAPPING : FAILED);
    if (resolution->count)
        wgpu->driver.map(readback->mappable, readback->size, readback->ticket);
}

/* Reading */

bool kt_wgpu_is_mapping(const kt_wgpu_readback *readback)
{
    return atomic_load(&readback->ticket->state) == MAPPING;
}

/* wgpu-native reports a map as done even if its device has been destroyed since, and then aborts when the buffer is
 * read. It has no call that tells, but it refuses a new map. */
static bool is_safe_to_read(kt_wgpu *wgpu)
{
    if (!wgpu->driver.hide_errors)
        return true;
    kt_wgpu_hide_errors(wgpu, true);
    if (!wgpu->probe)
        wgpu->probe = wgpu->driver.create_buffer(wgpu->device, PROBE_BYTES, KT_WGPU_FOR_MAPPING);
    kt_wgpu_ticket *ticket = wgpu->probe ? KT_NEW(NULL, kt_wgpu_ticket) : NULL;
    bool is_accepted = false;
    if (ticket) {
        ticket->state = MAPPING;
        wgpu->driver.map(wgpu->probe, PROBE_BYTES, ticket);
        is_accepted = atomic_load(&ticket->state) != FAILED;
        wgpu->driver.unmap(wgpu->probe);
        abandon(ticket);
    }
    kt_wgpu_hide_errors(wgpu, false);
    return is_accepted;
}

kt_outcome kt_wgpu_readback_outcome(kt_wgpu *wgpu, kt_wgpu_readback *readback)
{
    map_state state = atomic_load(&readback->ticket->state);
    if (state == UNRESOLVED || state == MAPPING)
        return KT_PENDING;
    if (state == MAPPED && !readback->bytes && is_safe_to_read(wgpu)) {
        readback->bytes = wgpu->driver.get_mapped(readback->mappable, readback->size);
        /* A submit that the device refused leaves the times of the buffer's last use in it. */
        uint64_t first_ticks = 0;
        if (readback->bytes)
            memcpy(&first_ticks, readback->bytes, sizeof first_ticks);
        readback->is_stale = first_ticks && first_ticks == readback->first_ticks;
        readback->first_ticks = first_ticks;
    }
    if (readback->bytes)
        return KT_FINISHED;
    kt_diagnose(&wgpu->gpu.profiler->diagnostics, KT_DIAGNOSTIC_DRIVER,
                "timestamps could not be read back: the device is lost or out of memory");
    return KT_LOST;
}

/* Batches are read in the order in which they were added, though the core may pass over one. */
void kt_wgpu_readback_read(kt_wgpu_readback *readback, const kt_segment *segment, uint64_t *ticks)
{
    const kt_wgpu_range *range = &readback->ranges.items[readback->next_range];
    while (range->block != segment->block || range->first != segment->first_slot)
        range = &readback->ranges.items[++readback->next_range];
    memcpy(ticks + range->first, readback->bytes + range->offset, range->count * sizeof *ticks);
    for (size_t i = 0; readback->is_stale && i < range->count; i++)
        ticks[range->first + i] = KT_TICKS_INVALID;
}

void kt_wgpu_readback_retire(kt_wgpu *wgpu, kt_wgpu_readback *readback)
{
    if (--readback->batch_count)
        return;
    if (readback->bytes)
        wgpu->driver.unmap(readback->mappable);
    else
        release_buffers(wgpu, readback);
    readback->bytes = NULL;
    readback->ranges.count = readback->size = readback->scope_count = readback->next_range = 0;
    atomic_store(&readback->ticket->state, UNRESOLVED);
    kt_lock(&wgpu->lock);
    readback->next_spare = wgpu->spare_readbacks;
    wgpu->spare_readbacks = readback;
    kt_unlock(&wgpu->lock);
}

/* The callback is code of the program's, perhaps of a plug-in, and wgpu-native would keep it past a release. */
static void cancel_map(const kt_wgpu *wgpu, const kt_wgpu_readback *readback)
{
    if (!wgpu->driver.hide_errors)
        return;
    kt_wgpu_hide_errors(wgpu, true);
    wgpu->driver.unmap(readback->mappable);
    kt_wgpu_hide_errors(wgpu, false);
}

void kt_wgpu_free_readbacks(kt_wgpu *wgpu)
{
    kt_wgpu_release(wgpu, KT_WGPU_BUFFER, wgpu->probe);
    for (kt_wgpu_readback *readback = wgpu->readbacks, *next; readback; readback = next) {
        next = readback->next;
        if (kt_wgpu_is_mapping(readback))
            cancel_map(wgpu, readback);
        abandon(readback->ticket);
        release_buffers(wgpu, readback);
        kt_array_free(&readback->ranges);
        kt_free(&wgpu->gpu.profiler->allocator, readback);
    }
}
