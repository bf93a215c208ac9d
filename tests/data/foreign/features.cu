/* A little of everything that Nsight Systems records, in known amounts. */
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

#define STEPS 6
#define COUNT (1 << 22)

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

__global__ void scale(float *data, float factor)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}

static cudaGraphExec_t capture(cudaStream_t stream, float *data)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 3; i++)
        scale<<<COUNT / 256, 256, 0, stream>>>(data, 2);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    return executable;
}

static __attribute__((noinline)) void upload(float *device, const float *pageable, cudaStream_t stream)
{
    nvtxRangePushA("upload");
    cudaMemcpyAsync(device, pageable, COUNT * sizeof(float), cudaMemcpyHostToDevice, stream);
    nvtxRangePop();
}

int main(void)
{
    float *device, *pinned, *managed, *pageable = (float *)calloc(COUNT, sizeof(float));
    cudaStream_t first, second;
    cudaEvent_t done;
    cudaMalloc(&device, COUNT * sizeof(float));
    cudaMallocHost(&pinned, 4096);
    cudaMallocManaged(&managed, 1 << 20);
    cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
    cudaGraphExec_t graph = capture(second, device);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t label = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    label.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    label.message.registered = nvtxDomainRegisterStringA(domain, "solve");

    nvtxRangeId_t run = nvtxRangeStartA("run");
    for (int step = 0; step < STEPS; step++) {
        nvtxRangePushA("step");
        upload(device, pageable, first);
        spin<<<8, 64, 0, first>>>(500000);
        cudaEventRecord(done, first);
        cudaStreamWaitEvent(second, done);
        nvtxDomainRangePushEx(domain, &label);
        cudaGraphLaunch(graph, second);
        nvtxDomainRangePop(domain);
        cudaMemsetAsync(device, 0, 1024, second);
        cudaMemcpyAsync(pinned, device, 4096, cudaMemcpyDeviceToHost, second);
        cudaEventRecord(done, second);
        if (step % 2)
            cudaEventSynchronize(done);
        else
            cudaStreamSynchronize(second);
        nvtxRangePop();
    }
    nvtxRangeEnd(run);

    nvtxMarkA("unified");
    for (int i = 0; i < 1 << 18; i++)
        managed[i] = 1;
    scale<<<1024, 256>>>(managed, 2);
    cudaDeviceSynchronize();
    int is_wrong = managed[0] != 2;
    cudaFree(device);
    return is_wrong;
}
