#include "cli/doctor/apis.h"

const cli_api cli_apis[] = {
    {
        .key = "vulkan",
        .name = "Vulkan",
#ifdef KT_HAS_VULKAN
        .probe = kt_vk_probe,
#endif
        .recorder = CLI_RECORDER_VULKAN,
        .headers = "libvulkan-dev",
        .driver_advice = "Install libvulkan1 and your GPU's Vulkan driver. mesa-vulkan-drivers has AMD's, Intel's and "
                         "one that needs no GPU.",
    },
    {
        .key = "cuda",
        .name = "CUDA",
#ifdef KT_HAS_CUDA
        .probe = kt_cuda_probe,
#endif
        .recorder = CLI_RECORDER_CUDA,
        .headers = "CUPTI's headers ('tools/setup cuda' fetches them)",
        .driver_advice = "It needs an NVIDIA GPU and its driver; see whether nvidia-smi lists one. A container must be "
                         "started with --gpus.",
    },
    {
        .key = "opencl",
        .name = "OpenCL",
#ifdef KT_HAS_OPENCL
        .probe = kt_cl_probe,
#endif
        .recorder = CLI_RECORDER_OPENCL,
        .headers = "opencl-c-headers",
        .driver_advice = "Install ocl-icd-libopencl1 and your GPU's OpenCL driver. pocl-opencl-icd needs no GPU.",
    },
    {
        .key = "opengl",
        .name = "OpenGL",
#ifdef KT_HAS_OPENGL
        .probe = kt_gl_probe,
#endif
        .recorder = CLI_RECORDER_OPENGL,
        .headers = "libgl-dev, libegl-dev and libgles-dev",
        .driver_advice =
            "Install libegl1 and your GPU's OpenGL driver. libgl1-mesa-dri has AMD's, Intel's and one that "
            "needs no GPU.",
    },
    {
        .key = "webgpu",
        .name = "WebGPU",
#ifdef KT_HAS_WEBGPU
        .probe = kt_wgpu_probe,
#endif
        .recorder = CLI_RECORDER_COUNT,
        .headers = "wgpu-native ('tools/setup webgpu' fetches it)",
        .driver_advice = "A WebGPU program brings its own implementation. To check one here, put the folder of "
                         "libwgpu_native.so in LD_LIBRARY_PATH.",
    },
    {0},
};
