/* The ordinary setting up of wgpu-native, with no window. */
#ifndef HEADLESS_H
#define HEADLESS_H

#include <wgpu.h>

#include <stdbool.h>

typedef struct headless {
    WGPUInstance instance;
    WGPUAdapter adapter;
    WGPUDevice device;
    WGPUQueue queue;
} headless;

/* Both print why they fail. */
bool headless_find_adapter(headless *webgpu);
bool headless_open_device(headless *webgpu, const WGPUFeatureName *features, size_t feature_count);

void headless_wait(const headless *webgpu);
void headless_close(headless *webgpu);

/* How many errors the devices have reported. Each is printed. */
unsigned headless_error_count(void);

WGPUBuffer headless_buffer(const headless *webgpu, WGPUBufferUsage usage, uint64_t size);

/* A texture to render to, in RGBA8Unorm. */
WGPUTextureView headless_target(const headless *webgpu, uint32_t width, uint32_t height);

/* From WGSL with one entry point for each stage. */
WGPUComputePipeline headless_compute_pipeline(const headless *webgpu, const char *source);
WGPURenderPipeline headless_render_pipeline(const headless *webgpu, const char *source);

/* Binds whole buffers, from binding 0 up, and releases the layout. */
WGPUBindGroup headless_bind(const headless *webgpu, WGPUBindGroupLayout layout, const WGPUBuffer *buffers,
                            size_t count);

#endif
