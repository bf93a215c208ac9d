/* A recorder's pages, blocks and segments. scopes.c has what is written into them. */
#include "core/profiler.h"

kt_recorder *kt_recorder_create(kt_profiler *profiler, kt_gpu *gpu)
{
    const kt_allocator *allocator = &profiler->allocator;
    kt_recorder *recorder = kt_allocate(allocator, 1, sizeof *recorder + (gpu ? gpu->backend->recorder_size : 0));
    if (!recorder)
        return NULL;
    recorder->number = atomic_fetch_add(&profiler->recorder_count, 1) + 1;
    recorder->open.allocator = recorder->text.allocator = recorder->segments.allocator = allocator;
    recorder->serial = 1;
    recorder->executable = profiler->executable;
    recorder->clock = profiler->clock;
    recorder->profiler = profiler;
    recorder->gpu = gpu;
    return recorder;
}

void kt_recorder_destroy(kt_recorder *recorder)
{
    kt_recorder_reset(recorder);
    kt_array_free(&recorder->open);
    kt_array_free(&recorder->text);
    kt_array_free(&recorder->segments);
    kt_free(&recorder->profiler->allocator, recorder);
}

static void release_page(kt_profiler *profiler, kt_page *page)
{
    if (page && kt_pooled_release(&page->pooled))
        kt_pool_return(&profiler->pages, &page->pooled);
}

void kt_block_release(kt_gpu *gpu, kt_block *block)
{
    if (!block || !kt_pooled_release(&block->pooled))
        return;
    if (gpu->backend->recycle_block)
        gpu->backend->recycle_block(gpu, block);
    kt_pool_return(&gpu->blocks, &block->pooled);
}

void kt_segment_retain(const kt_segment *segment)
{
    if (segment->page)
        kt_pooled_retain(&segment->page->pooled);
    if (segment->block)
        kt_pooled_retain(&segment->block->pooled);
}

void kt_segments_release(kt_profiler *profiler, kt_gpu *gpu, kt_segments *segments)
{
    KT_EACH(segment, segments) {
        release_page(profiler, segment->page);
        kt_block_release(gpu, segment->block);
    }
    segments->count = 0;
}

/* What lies between the last segment and this position. Needs the lock. */
static kt_segment segment_until(const kt_recorder *recorder, uint64_t position)
{
    uint16_t end_byte = recorder->page ? (uint16_t)(position - (uintptr_t)recorder->page->bytes) : 0;
    return (kt_segment){
        .page = end_byte > recorder->taken_byte ? recorder->page : NULL,
        .block = recorder->block,
        .first_byte = recorder->taken_byte,
        .end_byte = end_byte,
        .first_slot = recorder->taken_slot,
        .end_slot = (uint16_t)kt_slot_place((kt_slot)(position >> 32)),
        .recorder = recorder->number,
    };
}

static bool is_empty(kt_segment segment)
{
    return !segment.page && segment.end_slot == segment.first_slot;
}

static bool cut(kt_recorder *recorder, uint64_t position)
{
    kt_segment segment = segment_until(recorder, position);
    if (is_empty(segment))
        return true;
    if (!kt_array_push(&recorder->segments, segment))
        return false;
    kt_segment_retain(&segment);
    recorder->taken_byte = segment.end_byte;
    recorder->taken_slot = segment.end_slot;
    return true;
}

static kt_page *take_page(kt_profiler *profiler, bool is_for_begin)
{
    if (kt_profiler_is_inherited(profiler) || !kt_pool_has_room(&profiler->pages, is_for_begin))
        return NULL;
    kt_page *page = (kt_page *)kt_pool_take(&profiler->pages);
    if (page)
        return page;
    page = KT_NEW(&profiler->allocator, kt_page);
    if (page && kt_pool_adopt(&profiler->pages, &page->pooled))
        return page;
    kt_free(&profiler->allocator, page);
    return NULL;
}

static void put_loss(kt_recorder *recorder, kt_mark mark)
{
    mark.size = sizeof mark;
    memcpy(recorder->cursor, &mark, sizeof mark);
    recorder->cursor += sizeof mark;
}

bool kt_recorder_turn_page(kt_recorder *recorder, bool is_for_begin)
{
    kt_page *page = take_page(recorder->profiler, is_for_begin);
    if (!page)
        return false;
    kt_page *spent = page;
    kt_lock(&recorder->lock);
    if (cut(recorder, kt_recorder_position(recorder))) {
        spent = recorder->page;
        recorder->page = page;
        recorder->cursor = page->bytes;
        recorder->limit = page->bytes + sizeof page->bytes;
        recorder->taken_byte = 0;
        if (recorder->lost_ends)
            put_loss(recorder, (kt_mark){.type = KT_MARK_DISCARD, .serial = recorder->lost_ends});
        if (recorder->has_lost_span)
            put_loss(recorder, (kt_mark){.type = KT_MARK_SPAN, .slot = KT_SLOT_EXHAUSTED});
        recorder->lost_ends = 0;
        recorder->has_lost_span = false;
        kt_recorder_publish(recorder);
    }
    kt_unlock(&recorder->lock);
    release_page(recorder->profiler, spent);
    return spent != page;
}

void kt_recorder_lose_end(kt_recorder *recorder)
{
    recorder->lost_ends++;
    recorder->limit = recorder->cursor; /* nothing may be written before the mark that says so */
    recorder->has_overflowed = true;
}

void kt_recorder_lose_span(kt_recorder *recorder)
{
    recorder->has_lost_span = recorder->has_overflowed = true;
}

static kt_block *take_block(kt_gpu *gpu, bool is_for_begin)
{
    kt_profiler *profiler = gpu->profiler;
    if (kt_profiler_is_inherited(profiler) || atomic_load(&gpu->is_lost) ||
        !kt_pool_has_room(&gpu->blocks, is_for_begin))
        return NULL;
    kt_block *block = (kt_block *)kt_pool_take(&gpu->blocks);
    if (block)
        return block;
    block = kt_allocate(&profiler->allocator, 1, sizeof *block + gpu->backend->block_slots * sizeof *block->ticks);
    if (!block)
        return NULL;
    if (gpu->backend->create_block(gpu, block) != KT_OK)
        kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_DRIVER, "scopes go untimed: %s", kt_last_error());
    else if (kt_pool_adopt(&gpu->blocks, &block->pooled))
        return block;
    else
        gpu->backend->destroy_block(gpu, block, false);
    kt_free(&profiler->allocator, block);
    return NULL;
}

kt_slot kt_recorder_turn_block(kt_recorder *recorder, uint32_t count, bool is_for_begin)
{
    kt_gpu *gpu = recorder->gpu;
    kt_block *block = count <= gpu->backend->block_slots ? take_block(gpu, is_for_begin) : NULL;
    if (!block)
        return KT_SLOT_EXHAUSTED;
    kt_block *spent = block;
    kt_slot first = block->pooled.index << KT_SLOT_BITS;
    kt_lock(&recorder->lock);
    if (cut(recorder, kt_recorder_position(recorder))) {
        spent = recorder->block;
        recorder->block = block;
        recorder->next_slot = first;
        recorder->slot_limit = first + gpu->backend->block_slots;
        recorder->taken_slot = 0;
        kt_recorder_publish(recorder);
        recorder->next_slot += count;
    }
    kt_unlock(&recorder->lock);
    kt_block_release(gpu, spent);
    return spent != block ? first : KT_SLOT_EXHAUSTED;
}

void kt_recorder_seal(kt_recorder *recorder)
{
    if (kt_profiler_is_inherited(recorder->profiler))
        return;
    kt_lock(&recorder->lock);
    if (!cut(recorder, kt_recorder_position(recorder)))
        recorder->has_overflowed = true;
    kt_recorder_publish(recorder);
    kt_unlock(&recorder->lock);
}

void kt_recorder_execute(kt_recorder *recorder, kt_recorder *secondary)
{
    if (kt_profiler_is_inherited(recorder->profiler))
        return;
    kt_recorder_seal(recorder);
    kt_recorder_seal(secondary);
    recorder->scope_count += secondary->scope_count;
    bool is_repeat = atomic_exchange(&secondary->was_used, true);
    kt_segments *segments = &recorder->segments;
    kt_lock(&recorder->lock);
    if (secondary->has_overflowed || !kt_array_reserve(segments, segments->count + secondary->segments.count)) {
        recorder->has_overflowed = true;
    } else {
        KT_EACH(segment, &secondary->segments) {
            kt_segment_retain(segment);
            segments->items[segments->count] = *segment;
            segments->items[segments->count++].is_repeat |= is_repeat;
        }
    }
    kt_unlock(&recorder->lock);
}

void kt_recorder_reset(kt_recorder *recorder)
{
    if (kt_profiler_is_inherited(recorder->profiler))
        return;
    kt_lock(&recorder->lock);
    kt_segments_release(recorder->profiler, recorder->gpu, &recorder->segments);
    release_page(recorder->profiler, recorder->page);
    kt_block_release(recorder->gpu, recorder->block);
    recorder->page = NULL;
    recorder->block = NULL;
    recorder->cursor = recorder->limit = NULL;
    recorder->next_slot = recorder->slot_limit = 0;
    recorder->taken_byte = recorder->taken_slot = 0;
    recorder->text.count = 0;
    recorder->lost_begins = recorder->lost_ends = recorder->scope_count = recorder->reported_serial = 0;
    recorder->has_lost_span = recorder->has_overflowed = false;
    atomic_store_explicit(&recorder->depth, 0, memory_order_relaxed);
    atomic_store_explicit(&recorder->is_submitted, false, memory_order_relaxed);
    atomic_store_explicit(&recorder->was_used, false, memory_order_relaxed);
    kt_recorder_publish(recorder);
    kt_unlock(&recorder->lock);
}

bool kt_recorder_has_news(kt_recorder *recorder)
{
    kt_lock(&recorder->lock);
    uint64_t published = atomic_load_explicit(&recorder->published, memory_order_acquire);
    bool has_news = recorder->segments.count || !is_empty(segment_until(recorder, published));
    kt_unlock(&recorder->lock);
    return has_news;
}

bool kt_recorder_take(kt_recorder *recorder, kt_segments *into)
{
    kt_segments *segments = &recorder->segments;
    kt_lock(&recorder->lock);
    bool is_taken = cut(recorder, atomic_load_explicit(&recorder->published, memory_order_acquire)) &&
                    kt_array_reserve(into, into->count + segments->count);
    if (is_taken && segments->count) {
        memcpy(into->items + into->count, segments->items, segments->count * sizeof *segments->items);
        into->count += segments->count;
        segments->count = 0;
    }
    kt_unlock(&recorder->lock);
    return is_taken;
}
