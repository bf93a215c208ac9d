// A plain CUDA program that knows nothing of kerntime. Its argument names what it does.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCudaRt.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call)                                                           \
    do {                                                                      \
        cudaError_t error = (call);                                           \
        if (error != cudaSuccess) {                                           \
            std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(error)); \
            std::exit(9);                                                     \
        }                                                                     \
    } while (0)

extern "C" {

__global__ void direct()
{
}
__global__ void graphed()
{
}
__global__ void outside()
{
}

__global__ void spin(long long ns)
{
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

__global__ void stream_copy(const float4 *from, float4 *into, size_t count)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        into[i] = from[i];
}

__global__ void store(int *place)
{
    *place = 1;
}
}

static void pause_ms(int ms)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(ms));
}

static void launch(void (*kernel)(), int count, cudaStream_t stream = nullptr)
{
    for (int i = 0; i < count; i++)
        kernel<<<1, 32, 0, stream>>>();
    CHECK(cudaGetLastError());
}

// The capture lasts `pause` ms, so that the recorder works during it.
static cudaGraphExec_t capture(cudaStream_t stream, int kernels, int pause = 0,
                               cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, mode));
    launch(graphed, kernels, stream);
    pause_ms(pause);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    return executable;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void counted()
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([i] {
            cudaStream_t stream = new_stream();
            nvtxNameCudaStreamA(stream, ("worker " + std::to_string(i)).c_str());
            nvtxRangePushA("work");
            launch(direct, 5000, stream);
            nvtxRangePop();
        });
    for (std::thread &thread : threads)
        thread.join();
    cudaStream_t stream = new_stream();
    spin<<<1, 1, 0, stream>>>(300000000);
    cudaGraphExec_t graph = capture(stream, 10, 600, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 50; i++)
        CHECK(cudaGraphLaunch(graph, stream));
    CHECK(cudaDeviceSynchronize());
}

static void copies()
{
    const size_t size = 8 << 20;
    std::vector<char> pageable(size);
    char *pinned, *device;
    CHECK(cudaMallocHost(&pinned, size));
    CHECK(cudaMalloc(&device, 2 * size));
    CHECK(cudaMemcpy(device, pageable.data(), size, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(pinned, device, size / 2, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpyAsync(device + size, device, size / 4, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpyPeer(device + size, 0, device, 0, size / 8));
    CHECK(cudaMemsetAsync(device, 0, size / 8));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(device));
    CHECK(cudaFreeHost(pinned));
}

// Prints what the runtime says of each launch's occupancy.
static void occupancy()
{
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));
    for (int threads : {32, 96, 200, 1024})
        for (int shared : {0, 7000, 48000}) {
            int blocks;
            CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stream_copy, threads, shared));
            stream_copy<<<1, threads, shared>>>(nullptr, nullptr, 0);
            std::printf("%.6f\n", blocks * ((threads + 31) / 32 * 32.0) / device.maxThreadsPerMultiProcessor);
        }
    CHECK(cudaDeviceSynchronize());
}

static void bandwidth()
{
    const size_t size = size_t(2) << 30;
    float4 *from, *into;
    CHECK(cudaMalloc(&from, size));
    CHECK(cudaMalloc(&into, size));
    for (int i = 0; i < 20; i++) {
        stream_copy<<<4096, 256>>>(from, into, size / sizeof *from);
        launch(direct, 1);
        CHECK(cudaDeviceSynchronize());
        pause_ms(10);
    }
}

// Twenty captures with pauses between them, each of 50 kernels and 10 more in a graph, none waited for inside it.
static void sessions(void (*start)(), void (*stop)())
{
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, 10);
    for (int i = 0; i < 20; i++) {
        launch(outside, 5, stream);
        start();
        spin<<<1, 1, 0, stream>>>(5000000);
        launch(direct, 50, stream);
        CHECK(cudaGraphLaunch(graph, stream));
        stop();
        CHECK(cudaDeviceSynchronize());
        pause_ms(i % 5 ? 20 : 400);
    }
}

// For four seconds, four threads launch kernels and graphs and wait for them, and one of them captures graphs too.
static void server()
{
    auto end = std::chrono::steady_clock::now() + std::chrono::seconds(4);
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++)
        threads.emplace_back([i, end] {
            cudaStream_t stream = new_stream();
            cudaGraphExec_t graph = capture(stream, 10);
            while (std::chrono::steady_clock::now() < end) {
                launch(direct, 20, stream);
                CHECK(cudaGraphLaunch(graph, stream));
                CHECK(cudaStreamSynchronize(stream));
                if (i == 0) {
                    CHECK(cudaGraphExecDestroy(graph));
                    graph = capture(stream, 10, 2);
                }
                pause_ms(i == 0 ? 4 : 0);
            }
        });
    for (std::thread &thread : threads)
        thread.join();
}

static void forks()
{
    launch(direct, 100);
    for (int way = 0; way < 3; way++) {
        pid_t child = fork();
        if (!child) {
            nvtxRangePushA("child");
            nvtxRangePop();
            if (way == 0)
                std::exit(0);
            if (way == 1)
                execlp("true", "true", nullptr);
            raise(SIGTERM);
        }
        waitpid(child, nullptr, 0);
        launch(direct, 100);
    }
    CHECK(cudaDeviceSynchronize());
}

static void work_then_wait()
{
    launch(direct, 100);
    CHECK(cudaDeviceSynchronize());
    pause_ms(1000);
}

// Closes every file but the driver's devices and pipes, and opens eight of its own.
static void descriptors()
{
    work_then_wait();
    struct stat about;
    for (int descriptor = 3; descriptor < 1024; descriptor++)
        if (fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode))
            close(descriptor);
    for (int i = 0; i < 8; i++)
        if (write(open(("own" + std::to_string(i)).c_str(), O_WRONLY | O_CREAT, 0644), "mine", 4) != 4)
            std::exit(8);
    work_then_wait();
}

static void fault()
{
    launch(direct, 100);
    CHECK(cudaDeviceSynchronize());
    store<<<1, 1>>>(nullptr);
    CHECK(cudaDeviceSynchronize());
}

int main(int count, char **arguments)
{
    const std::map<std::string, void (*)()> scenarios = {
        {"counted", counted},
        {"copies", copies},
        {"occupancy", occupancy},
        {"bandwidth", bandwidth},
        {"server", server},
        {"forks", forks},
        {"fault", fault},
        {"descriptors", descriptors},
        {"api", [] { sessions([] { cudaProfilerStart(); }, [] { cudaProfilerStop(); }); }},
        {"range", [] { sessions([] { nvtxRangePushA("request"); }, [] { nvtxRangePop(); }); }},
        {"_exit", [] { work_then_wait(), _exit(0); }},
        {"exec", [] { work_then_wait(), execlp("true", "true", nullptr); }},
        {"sigterm", [] { work_then_wait(), raise(SIGTERM); }},
        {"sigkill", [] { work_then_wait(), raise(SIGKILL); }},
        {"unfinished", [] { launch(direct, 100), spin<<<1, 1>>>(2000000000), pause_ms(300); }},
        {"reset", [] { launch(direct, 100), cudaDeviceReset(), launch(direct, 100), cudaDeviceSynchronize(); }},
    };
    scenarios.at(count > 1 ? arguments[1] : "")();
}
