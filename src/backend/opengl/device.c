#include "backend/opengl/device.h"

#include "backend/opengl/results.h"

/* Queries */

static void widen_names(kt_gl_block *block, GLuint name)
{
    block->lowest_name = KT_MIN(block->lowest_name, name);
    block->highest_name = KT_MAX(block->highest_name, name);
}

static kt_status create_block(kt_gpu *base, kt_block *block)
{
    kt_gl *gpu = kt_gl_of(base);
    GLuint names[KT_GL_BLOCK_SLOTS] = {0};
    kt_gl_block *made = KT_NEW(&base->profiler->allocator, kt_gl_block);
    if (!made)
        return kt_fail_memory();
    gpu->driver.GenQueries(KT_GL_BLOCK_SLOTS, names);
    if (!names[KT_GL_BLOCK_SLOTS - 1]) {
        kt_free(&base->profiler->allocator, made);
        return kt_fail(KT_ERROR_DRIVER, "glGenQueries gave no names: the context is not current, or has been lost");
    }
    made->lowest_name = names[0];
    for (size_t i = 0; i < KT_GL_BLOCK_SLOTS; i++)
        widen_names(made, made->queries[i].name = names[i]);
    made->next = gpu->blocks;
    block->driver = gpu->blocks = made;
    return KT_OK;
}

/* GL itself keeps a deleted query until the GPU has written it. */
static void destroy_block(kt_gpu *base, kt_block *block, bool is_in_use)
{
    (void)is_in_use;
    kt_gl *gpu = kt_gl_of(base);
    kt_gl_block *doomed = block->driver;
    if (kt_gl_is_current(gpu)) {
        GLuint names[KT_GL_BLOCK_SLOTS];
        for (size_t i = 0; i < KT_GL_BLOCK_SLOTS; i++)
            names[i] = doomed->queries[i].name;
        gpu->driver.DeleteQueries(KT_GL_BLOCK_SLOTS, names);
    }
    kt_gl_block **link = &gpu->blocks;
    while (*link != doomed)
        link = &(*link)->next;
    *link = doomed->next;
    kt_free(&base->profiler->allocator, doomed);
}

GLuint kt_gl_put_statistic(kt_gl *gpu, kt_slot slot, GLenum target, GLuint name)
{
    kt_gl_block *block = gpu->recorder->block->driver;
    kt_gl_query *query = &block->queries[kt_slot_place(slot)];
    GLuint spare = query->target == target ? query->name : 0;
    if (!spare)
        gpu->driver.DeleteQueries(1, &query->name);
    if (!name)
        gpu->driver.GenQueries(1, &name);
    *query = (kt_gl_query){name, gpu->epoch, target};
    widen_names(block, name);
    return spare;
}

void kt_gl_yield_query(kt_gl *gpu, GLuint name)
{
    for (kt_gl_block *block = gpu->blocks; block; block = block->next) {
        if (name < block->lowest_name || name > block->highest_name)
            continue;
        for (kt_gl_query *query = block->queries; query < block->queries + KT_GL_BLOCK_SLOTS; query++) {
            if (query->name != name)
                continue;
            gpu->driver.GenQueries(1, &query->name);
            gpu->driver.DeleteQueries(1, &name);
            query->epoch = query->target = 0;
            widen_names(block, query->name);
            return;
        }
    }
}

/* The clock, and launches */

/* This waits for earlier commands to reach the driver, but not for the GPU to run them. */
static bool calibrate(kt_gpu *base, kt_calibration *sample)
{
    kt_gl *gpu = kt_gl_of(base);
    if (!gpu->driver.timestamp_bits || !gpu->driver.GetInteger64v)
        return false;
    GLint64 ticks = 0;
    int64_t before_ns = kt_gpu_now_ns(base);
    gpu->driver.GetInteger64v(GL_TIMESTAMP, &ticks);
    int64_t error_ns = (kt_gpu_now_ns(base) - before_ns + 1) / 2;
    *sample = (kt_calibration){.ticks = (uint64_t)ticks, .host_ns = before_ns + error_ns, .error_ns = error_ns};
    return ticks != 0;
}

/* The first submit after it was recorded, unless the driver had sent it off by itself before that. */
static uint32_t find_submit(kt_gpu *base, int64_t recorded_ns, int64_t start_ns)
{
    const kt_gl *gpu = kt_gl_of(base);
    kt_gl_submit first = {0};
    for (size_t age = 1; age <= KT_MIN(gpu->submit_count, KT_GL_SUBMITS_KEPT); age++) {
        kt_gl_submit submit = gpu->submits[(gpu->submit_count - age) % KT_GL_SUBMITS_KEPT];
        if (submit.start_ns < recorded_ns)
            break;
        first = submit;
    }
    return first.start_ns <= start_ns ? first.link : 0;
}

/* The device */

static void end_marker(kt_gpu *base, kt_recorder *recorder)
{
    (void)recorder;
    if (kt_gl_is_current(kt_gl_of(base)))
        kt_gl_of(base)->driver.PopDebugGroup();
}

static void destroy(kt_gpu *base)
{
    kt_gl_destroy(kt_gl_of(base));
}

static const kt_backend backend = {
    .block_slots = KT_GL_BLOCK_SLOTS,
    .reasons = (const kt_reason[]){{KT_TIMING_UNSUPPORTED, "the context has no timestamp queries"},
                                   {KT_TIMING_INVALID, "the GPU's timer was disjoint"}},
    .create_block = create_block,
    .destroy_block = destroy_block,
    .enter = kt_gl_enter,
    .leave = kt_gl_leave,
    .poll = kt_gl_poll,
    .read = kt_gl_read,
    .calibrate = calibrate,
    .find_submit = find_submit,
    .end_marker = end_marker,
    .destroy = destroy,
};

static kt_status attach(kt_gl *gpu, kt_profiler *profiler)
{
    const kt_gl_driver *driver = &gpu->driver;
    gpu->context = driver->get_current_context ? driver->get_current_context() : NULL;
    gpu->thread = kt_thread_id();
    gpu->epoch = 1;
    kt_gl_check_disjoint(gpu);
    kt_gpu_desc desc = {
        .backend = &backend,
        .device = {.api = "opengl", .name = driver->renderer, .identity = driver->uuid},
        .fields =
            KT_FIELDS(KT_TEXT_FIELD(DRIVER, driver->version_text), KT_INTEGER_FIELD(SOFTWARE, driver->is_software)),
        .period_ns = 1,
        .bits = driver->timestamp_bits,
    };
    KT_TRY(kt_gpu_attach(&gpu->base, profiler, &desc));

    unsigned bits = driver->timestamp_bits ? driver->timestamp_bits : 64;
    gpu->queue = kt_gpu_add_queue(&gpu->base, (uintptr_t)gpu->context, "context", bits);
    gpu->recorder = gpu->queue ? kt_gpu_add_recorder(&gpu->base, 1, gpu->queue) : NULL;
    if (gpu->recorder)
        return KT_OK;
    kt_gpu_detach(&gpu->base);
    return kt_fail_memory();
}

kt_status kt_gl_create(kt_profiler *profiler, const kt_gl_desc *desc, kt_gl **gpu)
{
    if (gpu)
        *gpu = NULL;
    if (!profiler || !gpu)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_gl_create needs a profiler and a place for its result");
    kt_gl_desc known;
    KT_TRY(kt_read_desc(&known, sizeof known, desc));
    kt_gl *made = KT_NEW(&profiler->allocator, kt_gl);
    if (!made)
        return kt_fail_memory();
    kt_status status = kt_gl_driver_load(&made->driver, &known);
    if (status == KT_OK)
        status = attach(made, profiler);
    if (status != KT_OK) {
        kt_free(&profiler->allocator, made);
        return status;
    }
    if (made->driver.problem)
        kt_diagnose(&profiler->diagnostics, KT_DIAGNOSTIC_UNSUPPORTED, "%s cannot be timed: %s", made->driver.renderer,
                    made->driver.problem);
    *gpu = made;
    return KT_OK;
}

void kt_gl_destroy(kt_gl *gpu)
{
    if (!gpu || kt_profiler_is_inherited(gpu->base.profiler))
        return;
    const kt_allocator *allocator = &gpu->base.profiler->allocator;
    kt_gpu_detach(&gpu->base);
    kt_free(allocator, gpu);
}
