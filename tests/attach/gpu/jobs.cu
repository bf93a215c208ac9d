// Jobs to attach to. Each prints "ready", checks all that it computes until its input closes, and prints "sound".
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <map>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define CHECK(condition)                                                                                     \
    if (!(condition)) {                                                                                      \
        fprintf(stderr, "line %d: %s: %s\n", __LINE__, #condition, cudaGetErrorName(cudaPeekAtLastError())); \
        _exit(1);                                                                                            \
    }
#define TRY(call) CHECK((call) == cudaSuccess)

static std::atomic<bool> should_end;
static std::atomic<int> rounds;

__host__ __device__ unsigned mixed(unsigned value)
{
    return value * 1664525 + 1013904223;
}
__global__ void mix(unsigned *value)
{
    *value = mixed(*value);
}
__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}
__global__ void release(volatile unsigned *flag)
{
    *flag = 1;
}

// Gives up after about fifteen seconds, and leaves a 2.
__global__ void await(volatile unsigned *flag)
{
    for (long long start = clock64(); !*flag;)
        if (clock64() - start > 30000000000LL)
            *flag = 2;
}

struct Lane {
    cudaStream_t stream;
    unsigned *value, expected = 0;
    Lane()
    {
        TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        TRY(cudaMalloc(&value, sizeof *value));
        TRY(cudaMemsetAsync(value, 0, sizeof *value, stream));
    }
    ~Lane()
    {
        TRY(cudaFree(value));
        TRY(cudaStreamDestroy(stream));
    }
    void check(int mixes)
    {
        unsigned found;
        while (mixes--)
            expected = mixed(expected);
        TRY(cudaMemcpyAsync(&found, value, sizeof found, cudaMemcpyDeviceToHost, stream));
        TRY(cudaStreamSynchronize(stream));
        CHECK(found == expected);
        rounds++;
    }
};

static void launch()
{
    while (!should_end) {
        Lane lane;
        for (int round = 0; round < 5; round++) {
            for (int i = 0; i < 20; i++)
                mix<<<1, 1, 0, lane.stream>>>(lane.value); // the launch
            lane.check(20);
            usleep(2000);
        }
    }
}

static cudaGraphExec_t captured(Lane &lane, int pause_us)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    TRY(cudaStreamBeginCapture(lane.stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 10; i++) {
        mix<<<1, 1, 0, lane.stream>>>(lane.value);
        usleep(pause_us);
    }
    TRY(cudaStreamEndCapture(lane.stream, &graph));
    TRY(cudaGraphInstantiate(&ready, graph));
    TRY(cudaGraphDestroy(graph));
    return ready;
}

// With no rest, it is nearly always in the middle of a capture.
static void capture(int pause_us, int rest_us)
{
    for (Lane lane; !should_end; lane.check(10)) {
        cudaGraphExec_t graph = captured(lane, pause_us);
        TRY(cudaGraphLaunch(graph, lane.stream));
        TRY(cudaGraphExecDestroy(graph));
        usleep(rest_us);
    }
}

static void replay()
{
    Lane lane;
    for (cudaGraphExec_t graph = captured(lane, 0); !should_end; lane.check(10)) {
        TRY(cudaGraphLaunch(graph, lane.stream));
        usleep(1000);
    }
}

// A copy behind a kernel is what CUPTI 13.0 mishandles, if tracing is switched during the call.
static void copy()
{
    Lane source, lane;
    for (; !should_end; lane.check(0))
        for (int i = 0; i < 64; i++) {
            spin<<<1, 1, 0, lane.stream>>>(0);
            TRY(cudaMemcpyAsync(lane.value, source.value, sizeof *lane.value, cudaMemcpyDeviceToDevice, lane.stream));
            usleep(20);
        }
}

// Hardly ever leaves the driver.
static void wait_in_driver()
{
    for (Lane lane; !should_end; lane.check(0))
        spin<<<1, 1, 0, lane.stream>>>(20000000);
}

// Has a kernel that ends only when a later one runs, except during a rest.
static void depend(int wait_us, int rest_us)
{
    Lane waiter, releaser;
    release<<<1, 1, 0, waiter.stream>>>(waiter.value); // loading it later would wait for the other
    for (waiter.expected = 1; !should_end; waiter.check(0)) {
        TRY(cudaMemsetAsync(waiter.value, 0, sizeof *waiter.value, waiter.stream));
        TRY(cudaStreamSynchronize(waiter.stream));
        await<<<1, 1, 0, waiter.stream>>>(waiter.value);
        usleep(wait_us);
        release<<<1, 1, 0, releaser.stream>>>(waiter.value);
        usleep(rest_us);
    }
}

// Its stream waits for a later launch with no kernel running.
static void wait_for_value()
{
    Lane waiter, releaser;
    release<<<1, 1, 0, waiter.stream>>>(waiter.value);
    for (waiter.expected = 1; !should_end; waiter.check(0)) {
        TRY(cudaMemsetAsync(waiter.value, 0, sizeof *waiter.value, waiter.stream));
        TRY(cudaStreamSynchronize(waiter.stream));
        CHECK(cuStreamWaitValue32(waiter.stream, (CUdeviceptr)waiter.value, 1, CU_STREAM_WAIT_VALUE_EQ) ==
              CUDA_SUCCESS);
        usleep(300000);
        release<<<1, 1, 0, releaser.stream>>>(waiter.value);
    }
}

static void enter_own_context()
{
    CUcontext context;
    CHECK(cuInit(0) == CUDA_SUCCESS && cuCtxCreate(&context, nullptr, 0, 0) == CUDA_SUCCESS);
}

// That is a share of the primary context's multiprocessors.
static void enter_green_context()
{
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    unsigned parts = 1;
    TRY(cudaFree(nullptr));
    CHECK(!cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM) &&
          !cuDevSmResourceSplitByCount(&part, &parts, &all, nullptr, 0, 16) &&
          !cuDevResourceGenerateDesc(&description, &part, 1) &&
          !cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) &&
          !cuCtxFromGreenCtx(&context, green) && !cuCtxSetCurrent(context));
}

int main(int count, char **arguments)
{
    const std::map<std::string, void (*)()> jobs = {
        {"launch", launch},
        {"capture", [] { capture(10000, 0); }},
        {"replay", replay},
        {"copy", copy},
        {"wait", wait_in_driver},
        {"recapture", [] { capture(500, 5000); }},
        {"value", wait_for_value},
        {"graph-and-value",
         [] {
             Lane lane;
             captured(lane, 0);
             wait_for_value();
         }},
        {"own-context", [] { enter_own_context(), replay(); }},
        {"own-context-value", [] { enter_own_context(), wait_for_value(); }},
        {"own-context-capture", [] { enter_own_context(), capture(10000, 0); }},
        {"green", [] { enter_green_context(), replay(); }},
        {"green-value", [] { enter_green_context(), wait_for_value(); }},
        {"green-capture", [] { enter_green_context(), capture(10000, 0); }},
        {"depend", [] { depend(100000, 0); }},
        {"sometimes", [] { depend(3000, 7000); }},
    };
    std::vector<std::thread> threads;
    for (char **job = arguments + 1; job < arguments + count; job++)
        threads.emplace_back(jobs.at(*job));
    while (rounds < count)
        usleep(1000);
    puts("ready");
    fflush(stdout);
    CHECK(read(STDIN_FILENO, &count, 1) == 0);
    should_end = true;
    for (std::thread &thread : threads)
        thread.join();
    puts("sound");
}
