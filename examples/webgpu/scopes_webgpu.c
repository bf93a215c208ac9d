/* The game of life: each frame computes some generations, draws the board and keeps a copy of it.
 * Prints the tree of GPU times of the last frame. Set KERNTIME_OUTPUT to keep a trace. */
#include "headless.h"

#include <kerntime/webgpu.h>

enum {
    SIDE = 512,
    BOARD_BYTES = SIDE * SIDE * sizeof(uint32_t),
    GENERATIONS_PER_FRAME = 2,
    FRAME_COUNT = 10,
};

static const char step_source[] =
    "@group(0) @binding(0) var<storage, read> before: array<u32>;\n"
    "@group(0) @binding(1) var<storage, read_write> after: array<u32>;\n"
    "@compute @workgroup_size(8, 8) fn advance(@builtin(global_invocation_id) id: vec3u) {\n"
    "    var around = 0u;\n"
    "    for (var i = 0u; i < 9u; i++) {\n"
    "        around += before[(id.y + i / 3u + 511u) % 512u * 512u + (id.x + i % 3u + 511u) % 512u];\n"
    "    }\n"
    "    let cell = id.y * 512u + id.x;\n"
    "    after[cell] = u32(around == 3u || (around == 4u && before[cell] == 1u));\n"
    "}\n";

static const char draw_source[] = "@group(0) @binding(0) var<storage, read> board: array<u32>;\n"
                                  "@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {\n"
                                  "    return vec4f(f32(i & 1u) * 4 - 1, f32(i >> 1u) * 4 - 1, 0, 1);\n"
                                  "}\n"
                                  "@fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {\n"
                                  "    return vec4f(0.2, 0.9, 0.4, 1) * f32(board[u32(at.y) * 512u + u32(at.x)]);\n"
                                  "}\n";

typedef struct game {
    WGPUBuffer boards[2], snapshot;
    WGPUComputePipeline step;
    WGPURenderPipeline draw;
    WGPUBindGroup step_groups[2], draw_group;
    WGPUTextureView picture;
} game;

static game start_game(const headless *webgpu)
{
    static uint32_t cells[SIDE * SIDE];
    uint32_t random = 1;
    for (size_t i = 0; i < sizeof cells / sizeof *cells; i++) {
        random = random * 1664525 + 1013904223;
        cells[i] = random >> 30 == 0;
    }

    WGPUBufferUsage usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;
    game life = {
        .boards = {headless_buffer(webgpu, usage, BOARD_BYTES), headless_buffer(webgpu, usage, BOARD_BYTES)},
        .snapshot = headless_buffer(webgpu, usage, BOARD_BYTES),
        .step = headless_compute_pipeline(webgpu, step_source),
        .draw = headless_render_pipeline(webgpu, draw_source),
        .picture = headless_target(webgpu, SIDE, SIDE),
    };
    for (int i = 0; i < 2; i++)
        life.step_groups[i] = headless_bind(webgpu, wgpuComputePipelineGetBindGroupLayout(life.step, 0),
                                            (WGPUBuffer[]){life.boards[i], life.boards[1 - i]}, 2);
    life.draw_group = headless_bind(webgpu, wgpuRenderPipelineGetBindGroupLayout(life.draw, 0), life.boards, 1);
    wgpuQueueWriteBuffer(webgpu->queue, life.boards[0], 0, cells, sizeof cells);
    return life;
}

static void end_game(const game *life)
{
    for (int i = 0; i < 2; i++) {
        wgpuBindGroupRelease(life->step_groups[i]);
        wgpuBufferRelease(life->boards[i]);
    }
    wgpuBindGroupRelease(life->draw_group);
    wgpuBufferRelease(life->snapshot);
    wgpuComputePipelineRelease(life->step);
    wgpuRenderPipelineRelease(life->draw);
    wgpuTextureViewRelease(life->picture);
}

static void simulate(kt_wgpu *gpu, WGPUCommandEncoder encoder, const game *life)
{
    const kt_work work = {.groups = {SIDE / 8, SIDE / 8, 1},
                          .group_size = {8, 8, 1},
                          .bytes_read = BOARD_BYTES,
                          .bytes_written = BOARD_BYTES};
    WGPUComputePassEncoder pass = kt_wgpu_begin_compute_pass(gpu, encoder, NULL, "simulate", NULL);
    wgpuComputePassEncoderSetPipeline(pass, life->step);
    for (int i = 0; i < GENERATIONS_PER_FRAME; i++) {
        kt_scope generation = kt_wgpu_begin(gpu, pass, "generation");
        kt_scope_set_work(generation, &work);
        wgpuComputePassEncoderSetBindGroup(pass, 0, life->step_groups[i % 2], 0, NULL);
        wgpuComputePassEncoderDispatchWorkgroups(pass, work.groups[0], work.groups[1], 1);
        kt_wgpu_end(gpu, pass, generation);
    }
    kt_wgpu_end_compute_pass(gpu, pass);
    wgpuComputePassEncoderRelease(pass);
}

static void draw(kt_wgpu *gpu, WGPUCommandEncoder encoder, const game *life)
{
    WGPURenderPassColorAttachment color = {.view = life->picture,
                                           .depthSlice = WGPU_DEPTH_SLICE_UNDEFINED,
                                           .loadOp = WGPULoadOp_Clear,
                                           .storeOp = WGPUStoreOp_Store};
    WGPURenderPassDescriptor descriptor = {.colorAttachmentCount = 1, .colorAttachments = &color};
    WGPURenderPassEncoder pass = kt_wgpu_begin_render_pass(gpu, encoder, &descriptor, "draw", NULL);
    wgpuRenderPassEncoderSetPipeline(pass, life->draw);
    wgpuRenderPassEncoderSetBindGroup(pass, 0, life->draw_group, 0, NULL);
    wgpuRenderPassEncoderDraw(pass, 3, 1, 0, 0);
    kt_wgpu_end_render_pass(gpu, pass);
    wgpuRenderPassEncoderRelease(pass);
}

static void submit_frame(kt_wgpu *gpu, const headless *webgpu, const game *life)
{
    WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(webgpu->device, NULL);
    {
        KT_WGPU_SCOPE_GUARD(gpu, encoder, "life");
        simulate(gpu, encoder, life);
        draw(gpu, encoder, life);
        {
            KT_WGPU_SCOPE_GUARD(gpu, encoder, "snapshot");
            wgpuCommandEncoderCopyBufferToBuffer(encoder, life->boards[0], 0, life->snapshot, 0, BOARD_BYTES);
        }
    }
    WGPUCommandBuffer commands = kt_wgpu_finish(gpu, encoder, NULL);
    kt_wgpu_submit(gpu, webgpu->queue, 1, &commands);
    wgpuCommandBufferRelease(commands);
    wgpuCommandEncoderRelease(encoder);
}

static void print_last_frame(kt_profiler *profiler)
{
    const kt_frame *frame;
    while (kt_poll_frame(profiler, &frame) == KT_OK) {
        if (frame->number == FRAME_COUNT - 1)
            kt_frame_print(frame, stdout);
    }
}

static bool play(const headless *webgpu)
{
    /* With no window to wait for, the host may get any number of frames ahead. */
    kt_profiler *profiler = NULL;
    kt_wgpu *gpu;
    kt_wgpu_desc desc =
        KT_DESC(kt_wgpu_desc, .instance = webgpu->instance, .adapter = webgpu->adapter, .device = webgpu->device);
    if (kt_profiler_create(&KT_DESC(kt_profiler_desc, .max_pending_frames = FRAME_COUNT), &profiler) != KT_OK ||
        kt_wgpu_create(profiler, &desc, &gpu) != KT_OK) {
        fprintf(stderr, "%s\n", kt_last_error());
        kt_profiler_destroy(profiler);
        return false;
    }

    game life = start_game(webgpu);
    for (int frame = 0; frame < FRAME_COUNT; frame++) {
        submit_frame(gpu, webgpu, &life);
        kt_end_frame(profiler);
        print_last_frame(profiler);
    }
    headless_wait(webgpu);
    print_last_frame(profiler);
    kt_profiler_destroy(profiler);
    end_game(&life);
    return headless_error_count() == 0;
}

int main(void)
{
    headless webgpu;
    WGPUFeatureName features[KT_WGPU_FEATURE_LIMIT];
    bool has_played = headless_find_adapter(&webgpu) &&
                      headless_open_device(&webgpu, features, kt_wgpu_features(webgpu.adapter, features)) &&
                      play(&webgpu);
    headless_close(&webgpu);
    return has_played ? 0 : 1;
}
