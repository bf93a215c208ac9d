// Blurs frames that the host copies into unified memory. With an argument it prefetches them. Prints the nanoseconds.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <cuda_profiler_api.h>
#include <vector>

constexpr int WIDTH = 3840, HEIGHT = 2160, FRAMES = 30, RADIUS = 4;
constexpr size_t BYTES = sizeof(float) * WIDTH * HEIGHT;

__global__ void blur(const float *frame, float *blurred)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int row = max(y - RADIUS, 0); row <= min(y + RADIUS, HEIGHT - 1); row++)
        for (int column = max(x - RADIUS, 0); column <= min(x + RADIUS, WIDTH - 1); column++)
            sum += frame[row * WIDTH + column];
    blurred[y * WIDTH + x] = sum;
}

int main(int count, char **)
{
    std::vector<float> decoded(WIDTH * HEIGHT, 1);
    float *frame, *blurred;
    if (cudaMallocManaged(&frame, BYTES) || cudaMalloc(&blurred, BYTES))
        return 1;
    std::chrono::steady_clock::time_point start;
    for (int number = -2; number < FRAMES; number++) {
        if (!number) {
            cudaProfilerStart();
            start = std::chrono::steady_clock::now();
        }
        memcpy(frame, decoded.data(), BYTES);
        if (count > 1)
            cudaMemPrefetchAsync(frame, BYTES, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);
        blur<<<dim3(WIDTH / 32, HEIGHT / 8), dim3(32, 8)>>>(frame, blurred);
        if (cudaDeviceSynchronize())
            return 1;
    }
    printf("%lld\n", (long long)std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
}
