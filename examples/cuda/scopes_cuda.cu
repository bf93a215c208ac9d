// Heat spreading through a plate: each frame runs some Jacobi steps, then sums the heat on a second stream.
// Prints the tree of GPU times of the last frame. Set KERNTIME_OUTPUT to keep a trace.
#include <kerntime/cuda.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#define CHECK(call)                                                             \
    do {                                                                        \
        cudaError_t error = (call);                                             \
        if (error != cudaSuccess) {                                             \
            std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
            std::exit(1);                                                       \
        }                                                                       \
    } while (0)

constexpr int side = 4096, tile = 16, frame_count = 20, steps_per_frame = 4;
constexpr size_t cells = size_t{side} * side, plate_bytes = cells * sizeof(float);

__global__ void heat_corner(float *plate)
{
    int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
    plate[y * side + x] = x < side / 4 && y < side / 4 ? 16 : 0;
}

// The plate wraps round, so no heat is lost and its mean stays 1.
__global__ void diffuse(const float *from, float *to)
{
    int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
    auto at = [&](int dx, int dy) { return from[(y + dy + side) % side * side + (x + dx + side) % side]; };
    to[y * side + x] = 0.2f * (at(0, 0) + at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1));
}

__global__ void average(const float *plate, float *mean)
{
    float sum = 0;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < cells; i += gridDim.x * blockDim.x)
        sum += plate[i];
    for (int distance = warpSize / 2; distance; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(mean, sum / cells);
}

struct simulation {
    cudaStream_t solver, monitor;
    cudaEvent_t solved, measured;
    float *plate, *spare, *mean, *host_mean;
};

static const dim3 grid(side / tile, side / tile), block(tile, tile);

static simulation start()
{
    simulation run;
    CHECK(cudaStreamCreate(&run.solver));
    CHECK(cudaStreamCreate(&run.monitor));
    CHECK(cudaEventCreateWithFlags(&run.solved, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&run.measured, cudaEventDisableTiming));
    CHECK(cudaMalloc(&run.plate, plate_bytes));
    CHECK(cudaMalloc(&run.spare, plate_bytes));
    CHECK(cudaMalloc(&run.mean, sizeof(float)));
    CHECK(cudaMallocHost(&run.host_mean, sizeof(float)));
    heat_corner<<<grid, block, 0, run.solver>>>(run.plate);
    return run;
}

static void solve(kt_cuda *gpu, simulation &run)
{
    const kt_work work = {{grid.x, grid.y, 1}, {tile, tile, 1}, plate_bytes, plate_bytes, 5 * cells};
    CHECK(cudaStreamWaitEvent(run.solver, run.measured));
    {
        KT_CUDA_SCOPE_GUARD(gpu, run.solver, "solve");
        for (int i = 0; i < steps_per_frame; i++) {
            kt_scope step = kt_cuda_begin(gpu, run.solver, "diffuse");
            kt_scope_set_work(step, &work);
            diffuse<<<grid, block, 0, run.solver>>>(run.plate, run.spare);
            kt_cuda_end(gpu, run.solver, step);
            std::swap(run.plate, run.spare);
        }
    }
    CHECK(cudaEventRecord(run.solved, run.solver));
}

static void measure(kt_cuda *gpu, const simulation &run)
{
    CHECK(cudaStreamWaitEvent(run.monitor, run.solved));
    {
        KT_CUDA_SCOPE_GUARD(gpu, run.monitor, "measure");
        {
            KT_CUDA_SCOPE_GUARD(gpu, run.monitor, "average");
            CHECK(cudaMemsetAsync(run.mean, 0, sizeof(float), run.monitor));
            average<<<1024, 256, 0, run.monitor>>>(run.plate, run.mean);
        }
        {
            KT_CUDA_SCOPE_GUARD(gpu, run.monitor, "read back");
            CHECK(cudaMemcpyAsync(run.host_mean, run.mean, sizeof(float), cudaMemcpyDeviceToHost, run.monitor));
        }
    }
    CHECK(cudaEventRecord(run.measured, run.monitor));
}

static void print_last_frame(kt_profiler *profiler)
{
    const kt_frame *frame;
    while (kt_poll_frame(profiler, &frame) == KT_OK) {
        if (frame->number == frame_count - 1)
            kt_frame_print(frame, stdout);
    }
}

int main()
{
    // Nothing here waits for a frame, so the host may get any number of them ahead.
    kt_profiler_desc desc = {sizeof desc};
    desc.max_pending_frames = frame_count;
    kt_profiler *profiler = nullptr;
    kt_cuda *gpu;
    if (kt_profiler_create(&desc, &profiler) != KT_OK || kt_cuda_create(profiler, nullptr, &gpu) != KT_OK) {
        std::fprintf(stderr, "%s\n", kt_last_error());
        kt_profiler_destroy(profiler);
        return 1;
    }

    simulation run = start();
    for (int frame = 0; frame < frame_count; frame++) {
        solve(gpu, run);
        measure(gpu, run);
        kt_end_frame(profiler);
        print_last_frame(profiler);
    }
    CHECK(cudaDeviceSynchronize());
    print_last_frame(profiler);

    float mean = *run.host_mean;
    std::printf("mean heat %.4f, and it began as 1\n", mean);
    if (kt_cuda_timer_bias_ns(gpu) != KT_ABSENT)
        std::printf("timing adds %.1f us to each scope\n", kt_cuda_timer_bias_ns(gpu) / 1e3);
    kt_profiler_destroy(profiler);
    CHECK(cudaDeviceReset());
    return std::fabs(mean - 1) < 1e-3f ? 0 : 1;
}
