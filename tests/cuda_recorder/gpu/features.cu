// Unified memory, and graphs that loop or launch themselves. The argument names the case.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#define TRY(call)                                                                                       \
    if ((call) != cudaSuccess) {                                                                        \
        fprintf(stderr, "line %d: %s: %s\n", __LINE__, #call, cudaGetErrorName(cudaPeekAtLastError())); \
        exit(1);                                                                                        \
    }

constexpr size_t COUNT = 16 << 20; // 64 MiB: to come near the card's size can hang it
constexpr int STEPS = 20, LAUNCHES = 10, ROUNDS = 7;

extern "C" __global__ void scale(float *values)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x)
        values[i] *= 2;
}

static void prefetch(void *memory, cudaMemLocationType place)
{
#if CUDART_VERSION >= 13000
    TRY(cudaMemPrefetchAsync(memory, COUNT * sizeof(float), cudaMemLocation{place, 0}, 0));
#else
    TRY(cudaMemPrefetchAsync_v2(memory, COUNT * sizeof(float), cudaMemLocation{place, 0}, 0));
#endif
}

// Both cases bring the data back to the host in the same way. Prints the steps' nanoseconds.
static void page(bool prefetches)
{
    float *values;
    TRY(cudaMallocManaged(&values, COUNT * sizeof *values));
    memset(values, 0, COUNT * sizeof *values);
    std::chrono::steady_clock::time_point start;
    for (int step = -2; step < STEPS; step++) {
        if (!step) {
            TRY(cudaProfilerStart());
            start = std::chrono::steady_clock::now();
        }
        nvtxRangePushA("step");
        if (prefetches)
            prefetch(values, cudaMemLocationTypeDevice);
        scale<<<1024, 256>>>(values); // the faults
        TRY(cudaDeviceSynchronize());
        prefetch(values, cudaMemLocationTypeHost);
        TRY(cudaDeviceSynchronize());
        nvtxRangePop();
    }
    printf("%lld\n", (long long)std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
}

__device__ int rounds;

extern "C" __global__ void body(cudaGraphConditionalHandle goes_on)
{
    cudaGraphSetConditional(goes_on, ++rounds % ROUNDS != 0);
}

extern "C" __global__ void child()
{
    rounds++;
}

extern "C" __global__ void parent(cudaGraphExec_t launched)
{
    cudaGraphLaunch(launched, cudaStreamGraphFireAndForget);
}

static void add_kernel(cudaGraph_t graph, void *function, void *argument)
{
    cudaGraphNode_t node;
    cudaKernelNodeParams kernel = {function, dim3(1), dim3(1), 0, argument ? &argument : nullptr, nullptr};
    TRY(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel));
}

static cudaGraph_t new_graph()
{
    cudaGraph_t graph;
    TRY(cudaGraphCreate(&graph, 0));
    return graph;
}

// Prints how often the inner kernel has run.
static void replay(cudaGraph_t graph, unsigned long long flags)
{
    cudaGraphExec_t ready;
    int count;
    TRY(cudaGraphInstantiateWithFlags(&ready, graph, flags));
    TRY(cudaProfilerStart());
    for (int i = 0; i < LAUNCHES; i++) {
        TRY(cudaGraphLaunch(ready, 0));
        TRY(cudaDeviceSynchronize());
    }
    TRY(cudaMemcpyFromSymbol(&count, rounds, sizeof count));
    printf("%d\n", count);
}

static void loop()
{
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle goes_on;
    TRY(cudaGraphConditionalHandleCreate(&goes_on, graph, 1, cudaGraphCondAssignDefault));
    cudaGraphNodeParams conditional = {cudaGraphNodeTypeConditional};
    conditional.conditional.handle = goes_on;
    conditional.conditional.type = cudaGraphCondTypeWhile;
    conditional.conditional.size = 1;
    cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
    TRY(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &conditional));
#else
    TRY(cudaGraphAddNode(&node, graph, nullptr, 0, &conditional));
#endif
    add_kernel(conditional.conditional.phGraph_out[0], (void *)body, &goes_on);
    replay(graph, 0);
}

static void launch_from_device()
{
    cudaGraph_t inner = new_graph(), outer = new_graph();
    cudaGraphExec_t launched;
    add_kernel(inner, (void *)child, nullptr);
    TRY(cudaGraphInstantiateWithFlags(&launched, inner, cudaGraphInstantiateFlagDeviceLaunch));
    TRY(cudaGraphUpload(launched, 0));
    add_kernel(outer, (void *)parent, &launched);
    replay(outer, cudaGraphInstantiateFlagDeviceLaunch);
}

int main(int, char **arguments)
{
    if (!strcmp(arguments[1], "loop"))
        loop();
    else if (!strcmp(arguments[1], "device"))
        launch_from_device();
    else
        page(!strcmp(arguments[1], "prefetch"));
}
