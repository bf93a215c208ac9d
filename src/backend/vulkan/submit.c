#include "backend/vulkan/submit.h"

#include "backend/vulkan/chain.h"
#include "backend/vulkan/results.h"

uint32_t kt_vk_command_count(const kt_vk_submit_call *call, uint32_t submit)
{
    return call->is_second_form ? call->submits2[submit].commandBufferInfoCount
                                : call->submits[submit].commandBufferCount;
}

VkCommandBuffer kt_vk_command_at(const kt_vk_submit_call *call, uint32_t submit, uint32_t index)
{
    return call->is_second_form ? call->submits2[submit].pCommandBufferInfos[index].commandBuffer
                                : call->submits[submit].pCommandBuffers[index];
}

/* A place among the command buffers of a call. */
typedef struct cursor {
    uint32_t submit, next_index;
    VkCommandBuffer handle;
    kt_recorder *recorder; /* null if it holds no marks */
} cursor;

static bool advance(kt_vk *vk, const kt_vk_submit_call *call, cursor *at)
{
    for (; at->submit < call->count && at->next_index == kt_vk_command_count(call, at->submit); at->submit++)
        at->next_index = 0;
    if (at->submit == call->count)
        return false;
    at->handle = kt_vk_command_at(call, at->submit, at->next_index++);
    at->recorder = at->handle ? kt_vk_find_recorder(vk, at->handle) : NULL;
    if (at->recorder && !at->recorder->page && !at->recorder->segments.count && !at->recorder->has_overflowed)
        at->recorder = NULL;
    return true;
}

/* Editing the submit infos. Each takes the entries of one, and has room for three command buffers for each entry. */

static bool edit_first_form(kt_arena *arena, VkSubmitInfo *info, const kt_vk_entry *entries)
{
    uint32_t count = 0;
    VkCommandBuffer *commands = kt_arena_allocate(arena, 3 * sizeof(VkCommandBuffer) * info->commandBufferCount);
    if (!commands)
        return false;
    for (const kt_vk_entry *entry = entries; entry != entries + info->commandBufferCount; entry++) {
        if (entry->before)
            commands[count++] = entry->before;
        commands[count++] = entry->handle;
        if (entry->after)
            commands[count++] = entry->after;
    }
    info->pCommandBuffers = commands;
    info->commandBufferCount = count;
    if (!kt_vk_chain_find(info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO))
        return true;

    /* It has a mask for each command buffer, and a device that we time is a group of one. */
    VkDeviceGroupSubmitInfo *group = kt_vk_chain_edit(arena, &info->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);
    uint32_t *masks = kt_arena_allocate(arena, count * sizeof *masks);
    if (!group || !masks)
        return false;
    for (uint32_t i = 0; i < count; i++)
        masks[i] = 1;
    group->commandBufferCount = count;
    group->pCommandBufferDeviceMasks = masks;
    return true;
}

static bool edit_second_form(kt_arena *arena, VkSubmitInfo2 *info, const kt_vk_entry *entries)
{
    uint32_t count = 0;
    VkCommandBufferSubmitInfo *commands = kt_arena_allocate(arena, 3 * sizeof *commands * info->commandBufferInfoCount);
    if (!commands)
        return false;
    VkStructureType type = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO;
    for (uint32_t i = 0; i < info->commandBufferInfoCount; i++) {
        if (entries[i].before)
            commands[count++] = (VkCommandBufferSubmitInfo){.sType = type, .commandBuffer = entries[i].before};
        commands[count++] = info->pCommandBufferInfos[i];
        if (entries[i].after)
            commands[count++] = (VkCommandBufferSubmitInfo){.sType = type, .commandBuffer = entries[i].after};
    }
    info->pCommandBufferInfos = commands;
    info->commandBufferInfoCount = count;
    return true;
}

/* Changes the call only if it succeeds. */
static kt_status insert_own_commands(kt_vk_submission *submission, kt_vk_submit_call *call)
{
    kt_arena *arena = &submission->arena;
    void *copy = call->is_second_form ? kt_arena_copy(arena, call->submits2, call->count * sizeof(VkSubmitInfo2))
                                      : kt_arena_copy(arena, call->submits, call->count * sizeof(VkSubmitInfo));
    if (!copy)
        return kt_fail_memory();
    const kt_vk_entry *entries = submission->entries.items;
    for (uint32_t i = 0; i < call->count; i++) {
        uint32_t count = kt_vk_command_count(call, i);
        if (count && !(call->is_second_form ? edit_second_form(arena, (VkSubmitInfo2 *)copy + i, entries)
                                            : edit_first_form(arena, (VkSubmitInfo *)copy + i, entries)))
            return kt_fail(KT_ERROR_UNSUPPORTED, "its submit info cannot be extended");
        entries += count;
    }
    call->submits = copy;
    call->submits2 = copy;
    return KT_OK;
}

/* Planning */

/* Puts every recording of the call in the batch. False if the submission does not list them all. */
static bool gather(kt_vk *vk, const kt_vk_submit_call *call, kt_queue *queue, kt_batch *batch,
                   kt_vk_submission *submission)
{
    bool is_whole = submission != NULL;
    for (cursor at = {0}; advance(vk, call, &at);) {
        kt_vk_entry entry = {.handle = at.handle, .submit = at.submit, .recorder = at.recorder};
        entry.first_range = batch ? batch->segments.count : 0;
        if (at.recorder) {
            entry.is_doubtful = !vk->is_layer && atomic_load(&at.recorder->is_submitted);
            if (!kt_batch_add(queue, batch, at.recorder))
                kt_vk_run_untimed(vk, at.recorder);
        }
        entry.end_range = batch ? batch->segments.count : 0;
        is_whole = is_whole && kt_array_push(&submission->entries, entry);
    }
    return is_whole;
}

static bool has_slots(const kt_batch *batch)
{
    KT_EACH(segment, &batch->segments)
        if (segment->first_slot != segment->end_slot)
            return true;
    return false;
}

/* Null if the call holds nothing to time. */
static kt_vk_queue *queue_of(kt_vk *vk, const kt_vk_submit_call *call)
{
    for (cursor at = {0}; advance(vk, call, &at);) {
        if (!at.recorder)
            continue;
        kt_vk_queue *queue = kt_vk_find_queue(vk, call->queue);
        if (!queue)
            queue = kt_vk_add_queue(vk, call->queue, kt_vk_command_of(at.recorder)->family, NULL);
        if (queue)
            return queue;
        kt_profiler_count(vk->gpu.profiler, KT_TIMING_DROPPED, "out of memory", at.recorder->scope_count);
        atomic_store(&at.recorder->is_submitted, true);
        kt_vk_run_untimed(vk, at.recorder);
    }
    return NULL;
}

/* Makes the call's batch, and edits the call to suit. A batch with no submission has its timestamps dropped. */
static kt_batch *plan(kt_vk *vk, kt_vk_submit_call *call)
{
    kt_vk_queue *queue = queue_of(vk, call);
    if (!queue)
        return NULL;
    kt_batch *batch = kt_batch_create(queue->core);
    kt_vk_submission *submission = batch ? kt_vk_submission_take(vk, queue) : NULL;
    kt_status status = gather(vk, call, queue->core, batch, submission) ? KT_OK : kt_fail_memory();
    if (!batch)
        return NULL;
    bool is_needed = has_slots(batch);
    if (status == KT_OK && is_needed)
        status = kt_vk_submission_prepare(vk, submission, batch);
    if (status == KT_OK && submission->is_copied)
        status = insert_own_commands(submission, call);
    if (status == KT_OK && is_needed) {
        batch->driver = submission;
        return batch;
    }
    if (submission)
        kt_vk_submission_return(vk, submission);
    if (is_needed)
        kt_diagnose(&vk->gpu.profiler->diagnostics, KT_DIAGNOSTIC_DROPPED, "a Vulkan submit was not timed: %s",
                    kt_last_error());
    for (cursor at = {0}; is_needed && advance(vk, call, &at);)
        if (at.recorder)
            kt_vk_run_untimed(vk, at.recorder);
    return batch;
}

/* Submitting */

static VkResult make_call(const kt_vk_driver *driver, const kt_vk_submit_call *call, VkFence fence)
{
    if (!call->is_second_form)
        return driver->QueueSubmit(call->queue, call->count, call->submits, fence);
    if (!driver->QueueSubmit2)
        return VK_ERROR_EXTENSION_NOT_PRESENT;
    return driver->QueueSubmit2(call->queue, call->count, call->submits2, fence);
}

/* The program's fence follows ours, so that once it has waited for its own, the results are there to be polled.
 * Vulkan has a submit that fails halfway report the device lost. */
static VkResult signal_program_fence(kt_vk *vk, const kt_vk_submit_call *call)
{
    kt_vk_own_calls(vk, true);
    VkResult result = vk->driver.QueueSubmit(call->queue, 0, NULL, call->fence);
    kt_vk_own_calls(vk, false);
    return result == VK_SUCCESS ? VK_SUCCESS : VK_ERROR_DEVICE_LOST;
}

VkResult kt_vk_submit_timed(kt_vk *vk, const kt_vk_submit_call *call, int64_t *call_start_ns)
{
    if (atomic_load(&vk->gpu.is_lost) || kt_profiler_is_inherited(vk->gpu.profiler)) {
        *call_start_ns = kt_now_ns();
        return make_call(&vk->driver, call, call->fence);
    }
    kt_vk_submit_call edited = *call;
    kt_vk_own_calls(vk, true);
    kt_batch *batch = plan(vk, &edited);
    kt_vk_own_calls(vk, false);

    kt_vk_submission *submission = batch ? batch->driver : NULL;
    bool needs_fence = submission && kt_vk_needs_fence(vk, submission);
    int64_t start_ns = *call_start_ns = kt_gpu_now_ns(&vk->gpu);
    VkResult result = make_call(&vk->driver, &edited, needs_fence ? submission->fence : call->fence);
    bool is_accepted = result == VK_SUCCESS;
    if (is_accepted && needs_fence) {
        submission->has_fence = true;
        atomic_store(&submission->is_submitted, true);
        if (call->fence)
            result = signal_program_fence(vk, call);
    }
    const char *name = call->is_second_form ? "vkQueueSubmit2" : "vkQueueSubmit";
    uint32_t link = kt_gpu_add_call(&vk->gpu, KT_EVENT_LAUNCH_CALL, name, start_ns, (kt_fields){0});
    if (is_accepted || result == VK_ERROR_DEVICE_LOST) {
        if (result == VK_ERROR_DEVICE_LOST)
            kt_gpu_lose(&vk->gpu);
        kt_batch_submit(batch, link, start_ns);
    } else if (batch) {
        if (submission)
            kt_vk_submission_return(vk, submission);
        batch->driver = NULL;
        kt_batch_discard(batch);
    }
    return result;
}

/* Null unless the layer is there and the call holds scopes. */
static kt_vk_queue *queue_under_layer(kt_vk *vk, const kt_vk_submit_call *call)
{
    return vk->driver.offer_submits && !kt_profiler_is_inherited(vk->gpu.profiler) ? queue_of(vk, call) : NULL;
}

static VkResult submit_once(kt_vk *vk, const kt_vk_submit_call *call, kt_vk_queue *queue)
{
    if (queue)
        queue->is_submitting = true;
    VkResult result = kt_vk_submit_timed(vk, call, &(int64_t){0});
    if (queue)
        queue->is_submitting = false;
    return result;
}

/* A program that submits by itself has had no reason to describe its command buffers, or to forget freed ones. */
static bool is_of_family(kt_vk *vk, const kt_vk_submit_call *call, uint32_t family)
{
    for (cursor at = {0}; advance(vk, call, &at);)
        if (at.recorder && kt_vk_command_of(at.recorder)->family != family)
            return false;
    return true;
}

static bool take_submit(void *user, VkQueue handle, uint32_t family, uint32_t count, const VkSubmitInfo *submits,
                        const VkSubmitInfo2 *submits2, VkFence fence, VkResult *result)
{
    const kt_vk_submit_call call = {handle, count, submits, submits2, fence, .is_second_form = submits2 != NULL};
    kt_vk_queue *queue = is_of_family(user, &call, family) ? queue_under_layer(user, &call) : NULL;
    if (!queue || queue->is_submitting)
        return false;
    *result = submit_once(user, &call, queue);
    return true;
}

void kt_vk_take_submits(kt_vk *vk, bool takes_them)
{
    if (vk->driver.offer_submits)
        vk->driver.offer_submits(vk, vk->driver.QueueSubmit, takes_them ? take_submit : NULL);
}

static VkResult submit(kt_vk *vk, const kt_vk_submit_call *call)
{
    if (vk)
        return submit_once(vk, call, queue_under_layer(vk, call));
    PFN_vkVoidFunction function = kt_vk_loader_function(call->is_second_form ? "vkQueueSubmit2" : "vkQueueSubmit");
    kt_vk_driver loader = {.QueueSubmit = (PFN_vkQueueSubmit)function, .QueueSubmit2 = (PFN_vkQueueSubmit2)function};
    return function ? make_call(&loader, call, call->fence) : VK_ERROR_INITIALIZATION_FAILED;
}

VkResult kt_vk_submit(kt_vk *gpu, VkQueue queue, uint32_t count, const VkSubmitInfo *submits, VkFence fence)
{
    return submit(gpu, &(kt_vk_submit_call){.queue = queue, .count = count, .submits = submits, .fence = fence});
}

VkResult kt_vk_submit2(kt_vk *gpu, VkQueue queue, uint32_t count, const VkSubmitInfo2 *submits, VkFence fence)
{
    return submit(gpu,
                  &(kt_vk_submit_call){
                      .queue = queue, .count = count, .submits2 = submits, .fence = fence, .is_second_form = true});
}
