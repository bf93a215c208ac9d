/* The fake driver's commands and queues. Work runs at once, on a clock of its own, and its fence follows that clock. */
#include "objects.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

#define WITH_AVAILABILITY (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WITH_AVAILABILITY_BIT)
#define SECONDARIES VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT
#define CONTENTS (SECONDARIES | 0x10U) /* with VK_RENDERING_CONTENTS_INLINE_BIT_KHR */

typedef enum action {
    WORK,
    TIMESTAMP,
    RESET,
    COPY_QUERIES,
    AWAIT_QUERY,
    BEGIN_PASS,
    END_PASS,
    EXECUTE,
} action;

typedef struct command {
    action action;
    int64_t ns;
    bool is_at_top; /* a timestamp's stage; work with this is a barrier, which holds that stage back */
    VkQueryPool pool;
    uint32_t first, count;
    char *results;
    uint32_t view_mask;
    VkRenderingFlags flags;
    VkCommandBuffer secondary;
} command;

typedef struct batch {
    VkFence fence;
    struct batch *next;
    uint32_t count;
    VkCommandBuffer commands[];
} batch;

/* A queue in the middle of a batch. */
typedef struct run {
    VkQueue queue;
    const command *pass; /* that is open */
    bool is_suspended;
    int64_t binned_ns;
    const query *on_its_way; /* as on real GPUs, a copy misses the latest timestamp unless something waits for it */
} run;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static uint64_t ticks_at(int64_t ns)
{
    return (uint64_t)ns / 2 + (UINT64_C(5) << 40);
}

/* Recording */

static void add(VkCommandBuffer commands, command next)
{
    if (commands->count == commands->capacity) {
        commands->capacity = 2 * commands->capacity + 16;
        command *grown = realloc(commands->commands, commands->capacity * sizeof next);
        REQUIRE(grown, "out of memory");
        commands->commands = grown;
    }
    commands->commands[commands->count++] = next;
}

static VkResult begin_commands(VkCommandBuffer commands)
{
    commands->count = 0;
    return VK_SUCCESS;
}

#define FIXED_WORK(function, time)                 \
    static void function(VkCommandBuffer commands) \
    {                                              \
        add(commands, (command){.ns = (time)});    \
    }

FIXED_WORK(fill, FAKE_FILL_NS)
FIXED_WORK(draw, FAKE_DRAW_NS)

static void novelty(VkCommandBuffer commands, uint32_t a, float b, uint64_t c, int d, int e, int f, int g, int h,
                    float i, uint64_t j)
{
    REQUIRE(a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && i == 9 && j == 10,
            "a command's arguments were changed");
    add(commands, (command){.ns = FAKE_NOVELTY_NS});
}

static void barrier(VkCommandBuffer commands)
{
    add(commands, (command){.ns = FAKE_BARRIER_NS, .is_at_top = true});
}

static void dispatch(VkCommandBuffer commands, uint32_t width)
{
    add(commands, (command){.ns = INT64_C(1000) * width});
}

static void trace_rays(VkCommandBuffer commands, const void *generation, const void *miss, const void *hit,
                       const void *callable, uint32_t width)
{
    (void)generation, (void)miss, (void)hit, (void)callable;
    dispatch(commands, width);
}

static void copy_buffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target, uint32_t count,
                        const VkBufferCopy *regions)
{
    (void)source, (void)target;
    for (uint32_t i = 0; i < count; i++)
        add(commands, (command){.ns = 2 * (int64_t)regions[i].size});
}

static void write_timestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool, uint32_t first)
{
    add(commands, (command){.action = TIMESTAMP,
                            .is_at_top = stage == VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                            .pool = pool,
                            .first = first});
}

static void reset_queries(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count)
{
    add(commands, (command){.action = RESET, .pool = pool, .first = first, .count = count});
}

static void copy_queries(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count, VkBuffer buffer,
                         VkDeviceSize offset, VkDeviceSize stride, VkQueryResultFlags flags)
{
    bool waits = flags == (VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    REQUIRE(waits ? count == 1 : flags == WITH_AVAILABILITY && stride == 16,
            "results are copied in an unexpected form");
    REQUIRE(offset + count * stride <= buffer->size, "results do not fit their buffer");
    add(commands, (command){.action = waits ? AWAIT_QUERY : COPY_QUERIES,
                            .pool = pool,
                            .first = first,
                            .count = count,
                            .results = buffer->bytes + offset});
}

static void begin_pass(VkCommandBuffer commands, const VkRenderPassBeginInfo *info, VkSubpassContents contents)
{
    VkRenderingFlags flags = contents ? SECONDARIES : 0;
    add(commands, (command){.action = BEGIN_PASS, .view_mask = info->renderPass->view_mask, .flags = flags});
}

static void begin_rendering(VkCommandBuffer commands, const VkRenderingInfo *info)
{
    add(commands, (command){.action = BEGIN_PASS, .view_mask = info->viewMask, .flags = info->flags});
}

static void end_pass(VkCommandBuffer commands)
{
    add(commands, (command){.action = END_PASS});
}

static void execute(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *secondaries)
{
    for (uint32_t i = 0; i < count; i++)
        add(commands, (command){.action = EXECUTE, .secondary = secondaries[i]});
}

/* Running. These need the lock. */

static query *queries_of(VkQueryPool pool, uint32_t first, uint32_t count)
{
    REQUIRE(first + count <= pool->count, "a query is outside its pool");
    return pool->queries + first;
}

static void reset(VkQueryPool pool, uint32_t first, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        queries_of(pool, first, count)[i] = (query){.is_reset = true};
}

static void read_out(VkQueryPool pool, uint32_t first, uint32_t count, void *results, const query *missed)
{
    for (size_t i = 0; i < count; i++) {
        const query *read = &queries_of(pool, first, count)[i];
        REQUIRE(read->is_reset, "a query is read that was never reset");
        memcpy((char *)results + 16 * i, (uint64_t[]){read->ticks, read->is_available && read != missed}, 16);
    }
}

static void run_timestamp(run *at, const command *next)
{
    uint32_t bits = families[at->queue->family].timestampValidBits;
    REQUIRE(bits, "the queue family has no timestamps");
    uint32_t views = at->pass && at->pass->view_mask ? (uint32_t)__builtin_popcount(at->pass->view_mask) : 1;
    for (uint32_t i = 0; i < views; i++) {
        query *written = &queries_of(next->pool, next->first, views)[i];
        REQUIRE((written->is_reset && !written->is_available) || state.allows_missing_reset,
                "a query is written without a reset");
        int64_t ns = next->is_at_top ? at->queue->top_ns : at->queue->free_ns;
        *written = (query){true, true, i ? 0 : ticks_at(ns) << (64 - bits) >> (64 - bits), ns};
    }
    at->on_its_way = &next->pool->queries[next->first];
    state.timestamp_count++;
}

static void run_query_transfer(run *at, const command *next)
{
    REQUIRE(!at->pass, "queries are reset or copied in a pass");
    REQUIRE(at->queue->family != FAKE_TRANSFER, "queries are reset or copied on a transfer queue");
    if (next->action == RESET) {
        reset(next->pool, next->first, next->count);
    } else if (next->action == AWAIT_QUERY) {
        const query *awaited = queries_of(next->pool, next->first, 1);
        REQUIRE(awaited->is_available, "the queue would wait for ever for a query");
        memcpy(next->results, &awaited->ticks, sizeof awaited->ticks);
        at->on_its_way = awaited == at->on_its_way ? NULL : at->on_its_way;
    } else {
        read_out(next->pool, next->first, next->count, next->results, at->on_its_way);
        state.query_copy_count++;
    }
}

static void run_commands(run *at, VkCommandBuffer commands, bool is_secondary)
{
    REQUIRE(commands->family == at->queue->family, "a command buffer is of another family than its queue");
    for (size_t i = 0; i < commands->count; i++) {
        const command *next = &commands->commands[i];
        bool resumes = next->action == BEGIN_PASS && next->flags & VK_RENDERING_RESUMING_BIT;
        REQUIRE(next->action == EXECUTE || at->is_suspended == resumes, "a command comes between two parts of a pass");
        REQUIRE(is_secondary || !at->pass || (at->pass->flags & CONTENTS) != SECONDARIES || next->action >= END_PASS,
                "a primary has a command in a subpass of secondaries");
        switch (next->action) {
        case WORK:
            *(at->pass && state.is_tiler ? &at->binned_ns : &at->queue->free_ns) += next->ns;
            state.barrier_count += next->is_at_top;
            if (next->is_at_top)
                at->queue->top_ns = at->queue->free_ns;
            break;
        case TIMESTAMP:
            run_timestamp(at, next);
            break;
        case RESET:
        case COPY_QUERIES:
        case AWAIT_QUERY:
            run_query_transfer(at, next);
            break;
        case BEGIN_PASS:
            *at = (run){.queue = at->queue, .pass = next};
            break;
        case END_PASS:
            REQUIRE(at->pass, "no pass is open");
            at->queue->free_ns += at->binned_ns;
            *at = (run){.queue = at->queue, .is_suspended = at->pass->flags & VK_RENDERING_SUSPENDING_BIT};
            break;
        case EXECUTE:
            run_commands(at, next->secondary, true);
            break;
        }
    }
}

static void run_queue(VkQueue queue)
{
    for (batch *oldest; !state.is_stalled && (oldest = queue->oldest); free(oldest)) {
        int64_t start_ns = now_ns() / 2 * 2;
        queue->free_ns = queue->free_ns > start_ns ? queue->free_ns : start_ns;
        run at = {.queue = queue};
        for (uint32_t i = 0; i < oldest->count; i++)
            run_commands(&at, oldest->commands[i], false);
        REQUIRE(!at.is_suspended, "a batch ends with a pass suspended");
        if (oldest->fence)
            oldest->fence->signalled_ns = queue->free_ns;
        queue->oldest = oldest->next;
    }
}

static batch *enqueue(VkQueue queue, uint32_t count, VkFence fence)
{
    batch **end = &queue->oldest;
    while (*end)
        end = &(*end)->next;
    *end = malloc(sizeof(batch) + count * sizeof(VkCommandBuffer));
    REQUIRE(*end, "out of memory");
    **end = (batch){.fence = fence, .count = count};
    return *end;
}

/* Queues, fences and queries on the host */

/* Takes either form of submit info. */
static VkResult submit(VkQueue queue, uint32_t count, const void *infos, VkFence fence)
{
    if (state.is_lost || state.fails_submit) {
        state.fails_submit = false;
        return state.is_lost ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    const VkSubmitInfo *first = infos;
    const VkSubmitInfo2 *second = count && first->sType == VK_STRUCTURE_TYPE_SUBMIT_INFO_2 ? infos : NULL;
    pthread_mutex_lock(&lock);
    REQUIRE(!fence || fence->signalled_ns == INT64_MAX, "a fence is submitted without a reset");
    for (uint32_t i = 0; i < count; i++) {
        batch *added = enqueue(queue, second ? second[i].commandBufferInfoCount : first[i].commandBufferCount, NULL);
        for (uint32_t j = 0; j < added->count; j++)
            added->commands[j] = second ? second[i].pCommandBufferInfos[j].commandBuffer : first[i].pCommandBuffers[j];
        const VkDeviceGroupSubmitInfo *group = second ? NULL : first[i].pNext;
        REQUIRE(!group || group->sType != VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO ||
                    group->commandBufferCount == added->count,
                "device masks do not match command buffers");
    }
    enqueue(queue, 0, fence);
    run_queue(queue);
    pthread_mutex_unlock(&lock);
    return VK_SUCCESS;
}

/* Whether the fence is signalled, or with none, the device is idle. */
static VkResult get_status(VkDevice device, VkFence fence)
{
    pthread_mutex_lock(&lock);
    int64_t done_ns = 0;
    for (int i = 0; i < 2 * FAKE_FAMILY_COUNT; i++) {
        VkQueue queue = &device->queues[i / 2][i % 2];
        run_queue(queue);
        done_ns = queue->oldest ? INT64_MAX : done_ns > queue->free_ns ? done_ns : queue->free_ns;
    }
    bool is_done = now_ns() >= (fence ? fence->signalled_ns : done_ns);
    pthread_mutex_unlock(&lock);
    return state.is_lost ? VK_ERROR_DEVICE_LOST : is_done ? VK_SUCCESS : VK_NOT_READY;
}

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences)
{
    REQUIRE(count == 1, "one fence at a time");
    VkResult result;
    while ((result = get_status(device, *fences)) == VK_NOT_READY)
        REQUIRE(!state.is_stalled, "a stalled device is waited for");
    return result;
}

static VkResult wait_idle(VkDevice device)
{
    return wait_for_fences(device, 1, &(VkFence){VK_NULL_HANDLE});
}

/* Semaphores hold nothing back, and have every value. */
static VkResult read_semaphore(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
    (void)device, (void)semaphore;
    *value = UINT64_MAX;
    return VK_SUCCESS;
}

static VkResult reset_fences(VkDevice device, uint32_t count, const VkFence *fences)
{
    (void)device;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++)
        fences[i]->signalled_ns = INT64_MAX;
    pthread_mutex_unlock(&lock);
    return VK_SUCCESS;
}

static void reset_on_host(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count)
{
    REQUIRE(device->has_host_reset, "hostQueryReset is not enabled");
    pthread_mutex_lock(&lock);
    reset(pool, first, count);
    pthread_mutex_unlock(&lock);
}

static VkResult get_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *data,
                            VkDeviceSize stride, VkQueryResultFlags flags)
{
    (void)device;
    REQUIRE(flags == WITH_AVAILABILITY && stride == 16, "a query is waited for");
    REQUIRE(count * stride <= size, "results do not fit their memory");
    pthread_mutex_lock(&lock);
    read_out(pool, first, count, data, NULL);
    const query *last = &pool->queries[first + count - 1];
    bool is_ready = last->is_available && last->written_ns <= now_ns();
    pthread_mutex_unlock(&lock);
    return state.is_lost ? VK_ERROR_DEVICE_LOST : is_ready ? VK_SUCCESS : VK_NOT_READY;
}

static VkResult calibrate(VkDevice device, uint32_t count, const VkCalibratedTimestampInfoEXT *infos, uint64_t *values,
                          uint64_t *deviation_ns)
{
    (void)device;
    int64_t ns = now_ns();
    for (uint32_t i = 0; i < count; i++)
        values[i] = infos[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT ? ticks_at(ns) : (uint64_t)ns;
    *deviation_ns = 2;
    return VK_SUCCESS;
}

const entry running_entries[] = {
    ENTRY(BeginCommandBuffer, begin_commands),
    ENTRY(CmdFillBuffer, fill),
    ENTRY(CmdCopyImage, fill),
    ENTRY(CmdCopyImageToBuffer, fill),
    ENTRY(CmdDraw, draw),
    ENTRY(CmdPipelineBarrier, barrier),
    ENTRY(CmdNoveltyFAKE, novelty),
    ENTRY(CmdDispatch, dispatch),
    ENTRY(CmdTraceRaysKHR, trace_rays),
    ENTRY(CmdCopyBuffer, copy_buffer),
    ENTRY(CmdWriteTimestamp, write_timestamp),
    ENTRY(CmdResetQueryPool, reset_queries),
    ENTRY(CmdCopyQueryPoolResults, copy_queries),
    ENTRY(CmdBeginRenderPass, begin_pass),
    ENTRY(CmdEndRenderPass, end_pass),
    ENTRY(CmdBeginRendering, begin_rendering),
    ENTRY(CmdEndRendering, end_pass),
    ENTRY(CmdEndRendering2KHR, end_pass),
    ENTRY(CmdExecuteCommands, execute),
    ENTRY(QueueSubmit, submit),
    ENTRY(QueueSubmit2, submit),
    ENTRY(GetFenceStatus, get_status),
    ENTRY(WaitForFences, wait_for_fences),
    ENTRY(DeviceWaitIdle, wait_idle),
    ENTRY(GetSemaphoreCounterValue, read_semaphore),
    ENTRY(ResetFences, reset_fences),
    ENTRY(ResetQueryPool, reset_on_host),
    ENTRY(GetQueryPoolResults, get_results),
    ENTRY(GetCalibratedTimestampsEXT, calibrate),
    {0},
};
