/* A round is one command buffer, so the GPU has all of it before it starts. */
#include "backend/runner.h"

#include "backend/vulkan/buffer.h"

#include <kerntime/vulkan_bench.h>

typedef struct vk_runner {
    kt_runner base;
    kt_vk *vk;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    kt_vk_buffer scratch; /* made by the first flush */
} vk_runner;

static vk_runner *own(kt_runner *runner)
{
    return (vk_runner *)runner;
}

static void make_visible(kt_runner *base, VkPipelineStageFlags stages, VkAccessFlags access)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT, access};
    own(base)->vk->driver.CmdPipelineBarrier(base->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stages, 0, 1, &memory,
                                             0, NULL, 0, NULL);
}

static void barrier(kt_runner *base)
{
    make_visible(base, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
}

static kt_status start(kt_runner *base)
{
    kt_vk *vk = own(base)->vk;
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    KT_VK_TRY(&vk->driver, ResetCommandPool, vk->device, own(base)->pool, 0);
    KT_VK_TRY(&vk->driver, BeginCommandBuffer, base->commands, &info);
    kt_vk_describe(vk, base->commands,
                   &KT_DESC(kt_vk_command_desc, .queue_family = vk->default_family, .usage = info.flags));
    return KT_OK;
}

static kt_status flush_cache(kt_runner *base)
{
    vk_runner *runner = own(base);
    if (!runner->scratch.handle)
        KT_TRY(kt_vk_buffer_create(runner->vk, kt_runner_flush_bytes(runner->vk->card.is_software), false,
                                   &runner->scratch));
    barrier(base);
    runner->vk->driver.CmdFillBuffer(base->commands, runner->scratch.handle, 0, VK_WHOLE_SIZE, KT_FLUSH_PATTERN);
    return KT_OK;
}

static kt_scope begin(kt_runner *base)
{
    barrier(base);
    return (kt_vk_begin_static)(own(base)->vk, base->commands, "sample");
}

static void end(kt_runner *base, kt_scope scope)
{
    kt_vk_end(own(base)->vk, base->commands, scope);
}

static kt_status finish(kt_runner *base)
{
    vk_runner *runner = own(base);
    kt_vk *vk = runner->vk;
    VkCommandBuffer commands = base->commands;
    make_visible(base, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT);
    KT_VK_TRY(&vk->driver, EndCommandBuffer, commands);
    VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    KT_TRY(kt_vk_check(kt_vk_submit(vk, runner->queue, 1, &submit, runner->fence), "vkQueueSubmit"));
    KT_VK_TRY(&vk->driver, WaitForFences, vk->device, 1, &runner->fence, VK_TRUE, UINT64_MAX);
    KT_VK_TRY(&vk->driver, ResetFences, vk->device, 1, &runner->fence);
    return KT_OK;
}

static void destroy(kt_runner *base)
{
    vk_runner *runner = own(base);
    kt_vk *vk = runner->vk;
    kt_vk_buffer_destroy(vk, runner->scratch);
    vk->driver.DestroyFence(vk->device, runner->fence, NULL);
    vk->driver.DestroyCommandPool(vk->device, runner->pool, NULL);
    kt_vk_destroy(vk);
}

static kt_status set_up(vk_runner *runner, const kt_vk_desc *desc, VkQueue queue)
{
    static const kt_runner_calls calls = {start, flush_cache, begin, end, barrier, finish, NULL, destroy};
    if (!queue)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_vk_runner_create needs a queue");
    KT_TRY(kt_vk_create(runner->base.profiler, desc, &runner->vk));
    kt_vk *vk = runner->base.backend = runner->vk;
    runner->base.calls = &calls;
    runner->base.gpu = &vk->gpu;
    runner->queue = queue;
    if (!kt_vk_family_can_copy(&vk->card, vk->default_family))
        return kt_fail(KT_ERROR_ARGUMENT, "queue family %u has neither compute nor graphics", vk->default_family);

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = vk->default_family};
    KT_VK_TRY_CREATE(&vk->driver, CreateCommandPool, &runner->pool, vk->device, &pool);
    VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = runner->pool, .commandBufferCount = 1};
    VkCommandBuffer commands;
    KT_VK_TRY(&vk->driver, AllocateCommandBuffers, vk->device, &allocation, &commands);
    runner->base.commands = commands;
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    KT_VK_TRY_CREATE(&vk->driver, CreateFence, &runner->fence, vk->device, &fence);
    return KT_OK;
}

kt_status kt_vk_runner_create(const kt_vk_desc *desc, VkQueue queue, kt_runner **runner)
{
    KT_TRY(kt_runner_create(sizeof(vk_runner), runner));
    return kt_runner_hand_out(set_up(own(*runner), desc, queue), runner);
}
