// Steps on two streams that wait for each other through events, while the host polls and waits; then a blocking stream.
#include <cuda_runtime.h>

extern "C" {

__device__ void spin(unsigned long long ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}

#define KERNEL(name, microseconds)  \
    __global__ void name()          \
    {                               \
        spin(microseconds * 1000u); \
    }

KERNEL(produce, 2000)
KERNEL(consume, 1000)
KERNEL(summarize, 500)
KERNEL(on_legacy, 2000)
KERNEL(on_blocking, 1000)
}

int main()
{
    cudaStream_t producer, consumer, blocking;
    cudaEvent_t produced, consumed;
    cudaStreamCreateWithFlags(&producer, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&consumer, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&produced, cudaEventDisableTiming);
    cudaEventCreateWithFlags(&consumed, cudaEventDisableTiming);
    for (int step = 0; step < 50; step++) {
        produce<<<1, 1, 0, producer>>>();
        cudaEventRecord(produced, producer);
        cudaStreamWaitEvent(consumer, produced);
        consume<<<1, 1, 0, consumer>>>();
        cudaEventRecord(consumed, consumer);
        while (cudaEventQuery(consumed) == cudaErrorNotReady) {
        }
        summarize<<<1, 1, 0, producer>>>();
        if (step % 2)
            cudaStreamSynchronize(producer);
        else
            while (cudaStreamQuery(producer) == cudaErrorNotReady) {
            }
    }
    cudaStreamCreate(&blocking);
    on_legacy<<<1, 1>>>();
    on_blocking<<<1, 1, 0, blocking>>>();
    on_legacy<<<1, 1>>>();
    cudaEventRecord(produced);
    cudaEventSynchronize(produced);
    cudaStreamDestroy(blocking);
    return cudaDeviceSynchronize();
}
