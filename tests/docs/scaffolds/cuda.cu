static __global__ void rows(float *image)
{
    image[threadIdx.x] = 1;
}

static __global__ void columns(float *image)
{
    image[threadIdx.x] += 1;
}

int main()
{
    const dim3 grid(1), block(64);
    float *image;
    cudaStream_t stream;
    if (cudaMalloc(&image, block.x * sizeof *image) != cudaSuccess || cudaStreamCreate(&stream) != cudaSuccess)
        return 1;
    kt_profiler *profiler;
    if (kt_profiler_create(NULL, &profiler) != KT_OK)
        return 1;

    /* The page's code goes here. */

    cudaError_t error = cudaDeviceSynchronize();
    kt_profiler_destroy(profiler);
    return error;
}
