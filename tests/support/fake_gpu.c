#include "support/fake_gpu.h"

#include <math.h>

#define BLOCK_SLOTS 64
#define LAUNCH_DELAY_NS 5000

/* When a timestamp is written: counted from the start of its list, or on a stream, in host time. */
typedef struct fake_block {
    int64_t offsets_ns[BLOCK_SLOTS];
} fake_block;

typedef struct fake_list {
    int64_t length_ns; /* on a stream, when it is busy until */
} fake_list;

typedef struct fake_run {
    int64_t start_ns, end_ns;
} fake_run;

static int64_t read_time(void *now_ns)
{
    return atomic_load((_Atomic int64_t *)now_ns);
}

kt_time_source fake_time(_Atomic int64_t *now_ns)
{
    return (kt_time_source){read_time, (void *)now_ns};
}

static uint64_t ticks_at(const fake_gpu *fake, int64_t ns)
{
    long double elapsed = (long double)(ns - fake->created_ns) * (1 + (long double)fake->desc.drift);
    uint64_t ticks = fake->desc.first_ticks + (uint64_t)llroundl(elapsed / fake->desc.period_ns);
    return ticks & UINT64_MAX >> (64 - fake->desc.bits);
}

static kt_status create_block(kt_gpu *gpu, kt_block *block)
{
    fake_gpu *fake = (fake_gpu *)gpu;
    if (fake->fails_to_create_blocks)
        return kt_fail(KT_ERROR_DRIVER, "the fake has no more queries");
    block->driver = KT_NEW(&gpu->profiler->allocator, fake_block);
    kt_lock(&fake->lock);
    fake->block_count++;
    kt_unlock(&fake->lock);
    return block->driver ? KT_OK : kt_fail_memory();
}

static void destroy_block(kt_gpu *gpu, kt_block *block, bool is_in_use)
{
    (void)is_in_use;
    kt_free(&gpu->profiler->allocator, block->driver);
}

static int64_t finish_time(const kt_batch *batch)
{
    if (batch->driver)
        return ((const fake_run *)batch->driver)->end_ns;
    int64_t ns = INT64_MIN;
    KT_EACH(segment, &batch->segments)
        for (unsigned slot = segment->first_slot; slot < segment->end_slot; slot++)
            ns = KT_MAX(ns, ((const fake_block *)segment->block->driver)->offsets_ns[slot]);
    return ns;
}

static kt_outcome poll_batch(kt_gpu *gpu, kt_batch *batch)
{
    const fake_gpu *fake = (fake_gpu *)gpu;
    if (fake->is_stalled || kt_gpu_now_ns(gpu) < finish_time(batch))
        return KT_PENDING;
    return fake->loses_batches ? KT_LOST : KT_FINISHED;
}

static void read_segment(kt_gpu *gpu, kt_batch *batch, size_t index, uint64_t *ticks)
{
    fake_gpu *fake = (fake_gpu *)gpu;
    const kt_segment *segment = &batch->segments.items[index];
    const fake_block *block = segment->block->driver;
    int64_t start_ns = batch->driver ? ((const fake_run *)batch->driver)->start_ns : 0;
    for (unsigned slot = segment->first_slot; slot < segment->end_slot; slot++) {
        ticks[slot] = ticks_at(fake, start_ns + block->offsets_ns[slot]);
        if (fake->tamper)
            ticks[slot] = fake->tamper(ticks[slot], fake->timestamp_count);
        fake->timestamp_count++;
    }
}

static void retire(kt_gpu *gpu, kt_batch *batch, kt_outcome outcome)
{
    (void)outcome;
    kt_free(&gpu->profiler->allocator, batch->driver);
}

static bool calibrate(kt_gpu *gpu, kt_calibration *sample)
{
    fake_gpu *fake = (fake_gpu *)gpu;
    int64_t now_ns = kt_gpu_now_ns(gpu);
    int64_t error_ns = fake->calibration_error_ns;
    int64_t miss_ns = (int64_t)(fake->calibration_count++ * 7919 % (uint64_t)(2 * error_ns + 1)) - error_ns;
    *sample = (kt_calibration){fake->timer_is_stuck ? 0 : ticks_at(fake, now_ns), now_ns + miss_ns, error_ns};
    return !fake->desc.cannot_calibrate;
}

static void end_marker(kt_gpu *gpu, kt_recorder *recorder)
{
    (void)recorder;
    ((fake_gpu *)gpu)->marker_depth--;
}

static void destroy(kt_gpu *gpu)
{
    fake_destroy((fake_gpu *)gpu);
}

static const kt_reason reasons[] = {{KT_TIMING_UNSUPPORTED, "the fake was told so"}};

#define FAKE_BACKEND(anywhere)                                                                                        \
    {                                                                                                                 \
        .block_slots = BLOCK_SLOTS, .reasons = reasons, .recorder_size = sizeof(fake_list),                           \
        .collects_anywhere = (anywhere), .create_block = create_block, .destroy_block = destroy_block,                \
        .poll = poll_batch, .read = read_segment, .retire = retire, .calibrate = calibrate, .end_marker = end_marker, \
        .destroy = destroy,                                                                                           \
    }

kt_status fake_create(kt_profiler *profiler, const fake_desc *desc, fake_gpu **fake)
{
    static const kt_backend backends[] = {FAKE_BACKEND(false), FAKE_BACKEND(true)};
    fake_gpu *made = KT_NEW(&profiler->allocator, fake_gpu);
    *fake = NULL;
    if (!made)
        return kt_fail_memory();
    made->desc = desc ? *desc : (fake_desc){0};
    made->desc.period_ns = made->desc.period_ns > 0 ? made->desc.period_ns : 1;
    made->desc.bits = made->desc.bits ? made->desc.bits : 64;
    made->desc.first_ticks = made->desc.first_ticks ? made->desc.first_ticks : UINT64_C(987654321987);
    made->created_ns = kt_clock_now_ns(&profiler->clock);
    kt_gpu_desc gpu = {
        .backend = &backends[made->desc.collects_anywhere],
        .device = {.api = "fake", .name = "Scripted GPU", .identity = "0"},
        .fields = KT_FIELDS(KT_INTEGER_FIELD(MULTIPROCESSORS, 8), KT_TEXT_FIELD(RECORDER, made->desc.recorder)),
        .period_ns = made->desc.period_ns,
        .bits = made->desc.bits,
    };
    kt_status status = kt_gpu_attach(&made->gpu, profiler, &gpu);
    if (status != KT_OK) {
        kt_free(&profiler->allocator, made);
        return status;
    }
    for (unsigned i = 0; i < FAKE_QUEUES; i++) {
        made->queues[i] = kt_gpu_add_queue(&made->gpu, i, i ? "second" : "first", made->desc.bits);
        if (!made->queues[i]) {
            fake_destroy(made);
            return kt_fail_memory();
        }
    }
    *fake = made;
    return KT_OK;
}

void fake_destroy(fake_gpu *fake)
{
    if (!fake)
        return;
    kt_gpu_detach(&fake->gpu);
    kt_free(&fake->gpu.profiler->allocator, fake);
}

kt_recorder *fake_recorder(fake_gpu *fake, uint64_t list)
{
    kt_recorder *recorder = kt_gpu_find_recorder(&fake->gpu, list);
    if (recorder)
        return recorder;
    if (!fake->desc.runs_as_recorded)
        return kt_gpu_add_recorder(&fake->gpu, list, NULL);
    kt_queue *queue = kt_gpu_add_queue(&fake->gpu, FAKE_QUEUES + list, "stream", fake->desc.bits);
    return queue ? kt_gpu_add_recorder(&fake->gpu, list, queue) : NULL;
}

void fake_reset(fake_gpu *fake, uint64_t list)
{
    kt_recorder *recorder = kt_gpu_find_recorder(&fake->gpu, list);
    if (recorder && !recorder->queue)
        kt_gpu_remove_recorder(&fake->gpu, recorder);
}

static int64_t *length_of(kt_recorder *recorder)
{
    fake_list *list = (fake_list *)(void *)recorder->driver;
    if (recorder->queue)
        list->length_ns = KT_MAX(list->length_ns, kt_gpu_now_ns(recorder->gpu) + LAUNCH_DELAY_NS);
    return &list->length_ns;
}

static kt_slot stamp(kt_recorder *recorder, kt_slot slot)
{
    if (kt_slot_is_timed(slot))
        ((fake_block *)recorder->block->driver)->offsets_ns[kt_slot_place(slot)] = *length_of(recorder);
    return slot;
}

static kt_scope opened(fake_gpu *fake, kt_recorder *recorder, kt_open_scope *open)
{
    if (open) {
        stamp(recorder, open->slot);
        open->has_marker = kt_markers_are_on(fake->gpu.profiler);
        fake->marker_depth += open->has_marker;
    }
    return kt_recorder_handle(recorder, open);
}

kt_scope fake_begin(fake_gpu *fake, uint64_t list, const char *label)
{
    kt_recorder *recorder = fake_recorder(fake, list);
    if (!recorder)
        return (kt_scope){0};
    uint32_t slots = kt_timer_is_on(fake->gpu.profiler);
    return opened(fake, recorder,
                  kt_recorder_begin(recorder, kt_copied_label(label, __FILE__, __LINE__), slots, KT_SLOT_TIMER_OFF));
}

kt_scope fake_begin_in(fake_gpu *fake, uint64_t list, kt_scope parent, const char *label)
{
    kt_recorder *recorder = fake_recorder(fake, list);
    if (!recorder)
        return (kt_scope){0};
    uint32_t slots = kt_timer_is_on(fake->gpu.profiler);
    return opened(fake, recorder,
                  kt_recorder_begin_in(recorder, parent, &(kt_scope_label){label, __FILE__, __LINE__, false}, slots,
                                       KT_SLOT_TIMER_OFF));
}

void fake_end(fake_gpu *fake, uint64_t list, kt_scope scope)
{
    kt_recorder *recorder = scope.recorder ? fake_recorder(fake, list) : NULL;
    if (!recorder)
        return;
    if (scope.recorder != recorder && !recorder->queue) {
        fake->marker_depth -= kt_scope_hand_over(scope);
        kt_recorder_end_foreign(recorder, scope, stamp(recorder, kt_recorder_reserve(recorder, 1, false)));
        return;
    }
    const kt_open_scope *open = kt_recorder_closing(recorder, scope);
    if (!open)
        return;
    fake->marker_depth -= open->has_marker;
    kt_slot slot = kt_slot_is_timed(open->slot) ? kt_recorder_reserve(recorder, 1, false) : open->slot;
    kt_recorder_end(recorder, stamp(recorder, slot));
}

void fake_work(fake_gpu *fake, uint64_t list, int64_t ns)
{
    kt_recorder *recorder = fake_recorder(fake, list);
    if (recorder)
        *length_of(recorder) += ns;
}

void fake_operation(fake_gpu *fake, uint64_t list, kt_event_kind kind, const char *name, int64_t ns)
{
    kt_recorder *recorder = fake_recorder(fake, list);
    if (!recorder)
        return;
    kt_slot slot = stamp(recorder, kt_recorder_reserve(recorder, 1, true));
    kt_recorder_begin_loose(recorder, kind, name, slot, (kt_fields){0});
    *length_of(recorder) += ns;
    kt_recorder_end_loose(recorder, kind, stamp(recorder, kt_recorder_reserve(recorder, 1, false)));
    kt_recorder_publish(recorder);
}

/* The secondary's timestamps count from the primary's start, so it is to be executed first. */
void fake_execute(fake_gpu *fake, uint64_t list, uint64_t secondary)
{
    kt_recorder *outer = fake_recorder(fake, list);
    kt_recorder *inner = fake_recorder(fake, secondary);
    if (outer && inner) {
        kt_recorder_execute(outer, inner);
        *length_of(outer) += *length_of(inner);
    }
}

int64_t fake_submit(fake_gpu *fake, unsigned queue, uint64_t list)
{
    int64_t now_ns = kt_gpu_now_ns(&fake->gpu);
    kt_recorder *recorder = fake_recorder(fake, list);
    if (!recorder || recorder->queue)
        return recorder ? *length_of(recorder) : now_ns;
    fake_run run = {KT_MAX(now_ns + LAUNCH_DELAY_NS, fake->busy_until_ns[queue]), 0};
    run.end_ns = fake->busy_until_ns[queue] = run.start_ns + *length_of(recorder);

    fake_run *copy = KT_NEW(&fake->gpu.profiler->allocator, fake_run);
    kt_batch *batch = copy ? kt_batch_create(fake->queues[queue]) : NULL;
    if (batch)
        batch->driver = memcpy(copy, &run, sizeof run);
    else
        kt_free(&fake->gpu.profiler->allocator, copy);
    kt_batch_add(fake->queues[queue], batch, recorder);
    kt_batch_submit(batch, kt_gpu_add_call(&fake->gpu, KT_EVENT_LAUNCH_CALL, "submit", now_ns, (kt_fields){0}), now_ns);
    return run.end_ns;
}
