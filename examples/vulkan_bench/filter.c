#include "filter.h"

#include <filter.comp.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OPERATIONS_PER_PIXEL 25
#define TOLERANCE 1e-4

void require(kt_status status)
{
    if (status == KT_OK)
        return;
    (void)fprintf(stderr, "%s\n", kt_last_error());
    exit(EXIT_FAILURE);
}

kt_runner *filter_create_runner(const app *app)
{
    kt_runner *runner;
    require(kt_vk_runner_create(&KT_DESC(kt_vk_desc, .instance = app->instance, .physical_device = app->card,
                                         .device = app->device, .queue_family = app->family),
                                app->queue, &runner));
    return runner;
}

static size_t plane_bytes(const filter *filter, uint32_t rows)
{
    return sizeof(float) * filter->width * rows;
}

/* On the CPU */

void filter_on_cpu(const filter *filter, uint32_t rows, float *values)
{
    size_t width = filter->width;
    for (size_t y = 0; y < rows; y++) {
        const float *middle = filter->image + y * width;
        const float *above = y ? middle - width : middle;
        const float *below = y + 1 < rows ? middle + width : middle;
        for (size_t x = 0; x < width; x++) {
            size_t taps[3] = {x ? x - 1 : x, x, x + 1 < width ? x + 1 : x};
            float sums[3];
            float slopes[3];
            for (size_t i = 0; i < 3; i++) {
                sums[i] = above[taps[i]] + 2 * middle[taps[i]] + below[taps[i]];
                slopes[i] = below[taps[i]] - above[taps[i]];
            }
            float across = sums[2] - sums[0];
            float down = slopes[0] + 2 * slopes[1] + slopes[2];
            values[y * width + x] = (sums[0] + 2 * sums[1] + sums[2]) / 16;
            values[(rows + y) * width + x] = sqrtf(across * across + down * down);
        }
    }
}

/* On the GPU */

static void record_upload(const filter *filter, VkCommandBuffer commands, uint32_t rows)
{
    memcpy(filter->staging.mapped, filter->image, plane_bytes(filter, rows));
    vkCmdCopyBuffer(commands, filter->staging.handle, filter->source.handle, 1,
                    &(VkBufferCopy){.size = plane_bytes(filter, rows)});
}

static void record_kernel(const filter *filter, VkCommandBuffer commands, uint32_t rows, size_t variant)
{
    const uint32_t *size = filter->variants[variant].group_size;
    app_bind(filter->app, commands, VK_PIPELINE_BIND_POINT_COMPUTE, filter->kernels[variant], filter->set,
             (uint32_t[4]){filter->width, rows});
    vkCmdDispatch(commands, (filter->width + size[0] - 1) / size[0], (rows + size[1] - 1) / size[1], 1);
}

static void submit_and_wait(const filter *filter, const app_frame *frame)
{
    VkSubmitInfo submit = app_end_commands(&frame->commands);
    CHECK(vkQueueSubmit(filter->app->queue, 1, &submit, frame->fence));
    CHECK(vkWaitForFences(filter->app->device, 1, &frame->fence, VK_TRUE, UINT64_MAX));
}

static void finish_with_read_back(const filter *filter, const app_frame *frame, uint32_t rows, float *values)
{
    VkBufferCopy planes = {.size = 2 * plane_bytes(filter, rows)};
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    app_barrier(frame->commands);
    vkCmdCopyBuffer(frame->commands, filter->target.handle, filter->staging.handle, 1, &planes);
    vkCmdPipelineBarrier(frame->commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                         NULL, 0, NULL);
    submit_and_wait(filter, frame);
    memcpy(values, filter->staging.mapped, planes.size);
}

void filter_on_gpu(const filter *filter, uint32_t rows, float *values)
{
    const app_frame *frame = app_begin_frame(filter->app);
    record_upload(filter, frame->commands, rows);
    app_barrier(frame->commands);
    record_kernel(filter, frame->commands, rows, 0);
    finish_with_read_back(filter, frame, rows, values);
}

/* The harness's callbacks */

/* It clears the target too, so that no variant can pass on what another left there. */
static bool upload(const kt_launch *launch)
{
    const filter *filter = launch->user;
    const app_frame *frame = app_begin_frame(filter->app);
    record_upload(filter, frame->commands, filter->height);
    vkCmdFillBuffer(frame->commands, filter->target.handle, 0, VK_WHOLE_SIZE, 0);
    submit_and_wait(filter, frame);
    return true;
}

static bool dispatch(const kt_launch *launch)
{
    const filter *filter = launch->user;
    if (!filter->kernels[launch->candidate])
        return false;
    record_kernel(filter, launch->commands, filter->height, launch->candidate);
    return true;
}

static bool readback(const kt_launch *launch)
{
    const filter *filter = launch->user;
    finish_with_read_back(filter, app_begin_frame(filter->app), filter->height, filter->values);
    return true;
}

static bool reference(const kt_launch *launch)
{
    const filter *filter = launch->user;
    filter_on_cpu(filter, filter->height, filter->expected);
    return true;
}

kt_bench_desc filter_bench(filter *filter)
{
    const uint32_t *size = filter->variants[0].group_size;
    size_t pixels = (size_t)filter->width * filter->height;
    filter->outputs[0] = (kt_bench_output){"smooth", filter->values, filter->expected, pixels, pixels, TOLERANCE};
    filter->outputs[1] =
        (kt_bench_output){"edges", filter->values + pixels, filter->expected + pixels, pixels, pixels, TOLERANCE};
    return KT_DESC(kt_bench_desc, .user = filter, .dispatch = dispatch, .upload = upload, .readback = readback,
                   .reference = reference, .outputs = filter->outputs, .output_count = 2,
                   .work = {.group_size = {size[0], size[1], 1},
                            .bytes_read = sizeof(float) * pixels,
                            .bytes_written = 2 * sizeof(float) * pixels,
                            .operations = OPERATIONS_PER_PIXEL * pixels});
}

/* Setting up */

static VkPipeline create_kernel(const app *app, VkShaderModule module, const uint32_t size[2])
{
    const VkPhysicalDeviceLimits *limits = &app->properties.limits;
    if (size[0] > limits->maxComputeWorkGroupSize[0] || size[1] > limits->maxComputeWorkGroupSize[1] ||
        size[0] * size[1] > limits->maxComputeWorkGroupInvocations)
        return VK_NULL_HANDLE;
    VkSpecializationMapEntry entries[] = {{0, 0, sizeof *size}, {1, sizeof *size, sizeof *size}};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &(VkSpecializationInfo){2, entries, 2 * sizeof *size, size}},
        .layout = app->layout};
    VkPipeline kernel;
    CHECK(vkCreateComputePipelines(app->device, VK_NULL_HANDLE, 1, &info, NULL, &kernel));
    return kernel;
}

/* Rings that get closer together outwards, so that there are edges of every direction and sharpness. */
static void paint(const filter *filter)
{
    for (size_t y = 0; y < filter->height; y++)
        for (size_t x = 0; x < filter->width; x++)
            filter->image[y * filter->width + x] = (float)((x * x + y * y) / 64 % 256) / 255;
}

void filter_open(filter *filter, app *app, VkExtent2D size, const kt_candidate *variants, size_t variant_count)
{
    *filter = (struct filter){.app = app, .width = size.width, .height = size.height, .variants = variants};
    size_t pixels = (size_t)size.width * size.height;
    size_t bytes = plane_bytes(filter, size.height);
    filter->image = malloc(5 * bytes);
    if (!filter->image) {
        (void)fputs("out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    filter->values = filter->image + pixels;
    filter->expected = filter->values + 2 * pixels;
    paint(filter);
    memset(filter->values, 0xff, 4 * bytes); /* so that the first read-back does not pay for fresh pages */

    filter->staging = app_create_buffer(app, "staging", 2 * bytes, true);
    filter->source = app_create_buffer(app, "image", bytes, false);
    filter->target = app_create_buffer(app, "smooth and edges", 2 * bytes, false);
    filter->set = app_create_set(app, filter->source, filter->target);
    VkShaderModule module = app_create_module(app, APP_CODE(filter_comp));
    for (size_t i = 0; i < variant_count && i < FILTER_VARIANT_LIMIT; i++)
        filter->kernels[i] = create_kernel(app, module, variants[i].group_size);
    vkDestroyShaderModule(app->device, module, NULL);
}

void filter_close(filter *filter)
{
    for (size_t i = 0; i < FILTER_VARIANT_LIMIT; i++)
        vkDestroyPipeline(filter->app->device, filter->kernels[i], NULL);
    app_destroy_buffer(filter->app, filter->target);
    app_destroy_buffer(filter->app, filter->source);
    app_destroy_buffer(filter->app, filter->staging);
    free(filter->image);
}
