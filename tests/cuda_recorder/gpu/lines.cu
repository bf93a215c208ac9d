// Launches, waits and works on the host from marked lines. It is built as people build: optimised, with -g.
#include <cuda_runtime.h>
#include <unistd.h>

__global__ void plain(float *values)
{
    values[threadIdx.x] += 1;
}

template <int factor> __global__ void scaled(float *values)
{
    values[threadIdx.x] *= factor;
}

extern "C" __global__ void captured(float *values)
{
    values[threadIdx.x] -= 1;
}

static void prepare()
{
    for (volatile int i = 0; i < 5000000; i = i + 1)
        continue;
}

int main()
{
    float *values;
    float host[32];
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    cudaMalloc(&values, sizeof host); // allocate
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    captured<<<1, 32, 0, stream>>>(values); // captured
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&replay, graph, nullptr, nullptr, 0);
    for (int i = 0; i < 20; i++) {
        prepare();                                                     // prepare
        plain<<<1, 32>>>(values);                                      // plain
        scaled<2><<<1, 32>>>(values);                                  // scaled
        cudaGraphLaunch(replay, stream);                               // replay
        cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost); // copy
        usleep(3000);                                                  // sleep
    }
    return cudaDeviceSynchronize();
}
