/* The kernel that these examples measure: it smooths an image and finds its edges, on the GPU and on the CPU. */
#ifndef FILTER_H
#define FILTER_H

#include "app.h"

#include <kerntime/vulkan_bench.h>

#define FILTER_VARIANT_LIMIT 64

typedef struct filter {
    app *app;
    uint32_t width, height;
    float *image;
    float *values, *expected; /* each is the smoothed plane and then the edges */
    kt_bench_output outputs[2];

    app_buffer staging, source, target;
    VkDescriptorSet set;
    const kt_candidate *variants;
    VkPipeline kernels[FILTER_VARIANT_LIMIT]; /* null for a size that the device does not take */
} filter;

/* Ends the program if a kerntime call has failed. */
void require(kt_status status);

kt_runner *filter_create_runner(const app *app);

/* Makes an image, and a kernel for each workgroup size. */
void filter_open(filter *filter, app *app, VkExtent2D size, const kt_candidate *variants, size_t variant_count);
void filter_close(filter *filter);

/* The callbacks, the outputs and the work of the first variant. */
kt_bench_desc filter_bench(filter *filter);

/* The whole job, from `image` to `values`, for the first `rows` of it. */
void filter_on_cpu(const filter *filter, uint32_t rows, float *values);
void filter_on_gpu(const filter *filter, uint32_t rows, float *values);

#endif
