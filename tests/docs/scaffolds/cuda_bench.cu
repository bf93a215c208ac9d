static const dim3 grid(1), block(64);

static __global__ void blur(float *image)
{
    image[threadIdx.x] += 1;
}

/* The page's code goes here. */

int main()
{
    float *image;
    return cudaMalloc(&image, block.x * sizeof *image) != cudaSuccess || measure(image) != KT_OK;
}
