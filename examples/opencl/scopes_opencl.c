/* Heat spreading through a plate, on OpenCL, with a tree of GPU times for each frame.
 *
 *     cc scopes_opencl.c -lkerntime -lOpenCL
 *     KERNTIME_OUTPUT=heat.ktrace ./a.out && kerntime report heat.ktrace
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <kerntime/opencl.h>

#include <stdlib.h>

enum {
    SIDE = 512,
    GROUP = 16,
    FRAMES = 20,
    STEPS_PER_FRAME = 4
};

#define PLATE_BYTES (sizeof(float) * SIDE * SIDE)

static const char *source =
    "kernel void diffuse(global const float *old, global float *new) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0), here = y * side + x;\n"
    "    float around = old[here - (x > 0)] + old[here + (x < side - 1)] +\n"
    "                   old[here - side * (y > 0)] + old[here + side * (y < side - 1)];\n"
    "    new[here] = y == 0 ? 100.0f : 0.2f * (old[here] + around);\n"
    "}\n"
    "kernel void average_rows(global const float *plate, global float *means) {\n"
    "    int y = get_global_id(0), side = get_global_size(0);\n"
    "    float sum = 0;\n"
    "    for (int x = 0; x < side; x++)\n"
    "        sum += plate[y * side + x];\n"
    "    means[y] = sum / side;\n"
    "}\n";

typedef struct solver {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel diffuse, average_rows;
    cl_mem plates[2], means;
} solver;

static void check(bool has_worked, const char *what)
{
    if (!has_worked) {
        fprintf(stderr, "scopes_opencl: %s\n", what);
        exit(1);
    }
}

static cl_device_id find_device(cl_device_type type)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device;
    clGetPlatformIDs(8, platforms, &count);
    for (cl_uint i = 0; i < count && i < 8; i++)
        if (clGetDeviceIDs(platforms[i], type, 1, &device, NULL) == CL_SUCCESS)
            return device;
    return NULL;
}

static solver open_solver(void)
{
    solver s = {.device = find_device(CL_DEVICE_TYPE_GPU)};
    if (!s.device)
        s.device = find_device(CL_DEVICE_TYPE_ALL);
    check(s.device, "there is no OpenCL device");
    s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL);
    s.queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_PROFILING_ENABLE, NULL); /* scopes need the flag */
    s.program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    check(s.queue && clBuildProgram(s.program, 0, NULL, "", NULL, NULL) == CL_SUCCESS, "cannot build the kernels");
    s.diffuse = clCreateKernel(s.program, "diffuse", NULL);
    s.average_rows = clCreateKernel(s.program, "average_rows", NULL);
    for (int i = 0; i < 2; i++)
        s.plates[i] = clCreateBuffer(s.context, CL_MEM_READ_WRITE, PLATE_BYTES, NULL, NULL);
    s.means = clCreateBuffer(s.context, CL_MEM_WRITE_ONLY, sizeof(float) * SIDE, NULL, NULL);
    cl_int error = clEnqueueFillBuffer(s.queue, s.plates[0], &(float){0}, sizeof(float), 0, PLATE_BYTES, 0, NULL, NULL);
    check(error == CL_SUCCESS, "cannot allocate the plate");
    return s;
}

static void close_solver(const solver *s)
{
    clReleaseMemObject(s->means);
    clReleaseMemObject(s->plates[0]);
    clReleaseMemObject(s->plates[1]);
    clReleaseKernel(s->diffuse);
    clReleaseKernel(s->average_rows);
    clReleaseProgram(s->program);
    clReleaseCommandQueue(s->queue);
    clReleaseContext(s->context);
}

static void set_buffers(cl_kernel kernel, cl_mem input, cl_mem output)
{
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &input);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &output);
}

/* A command counts towards the open scopes when its event goes to kerntime. */
static void run_frame(const solver *s, kt_cl *gpu, float *means)
{
    cl_command_queue queue = s->queue;
    cl_int error = CL_SUCCESS;
    {
        KT_CL_SCOPE_GUARD(gpu, queue, "simulate");
        for (int step = 0; step < STEPS_PER_FRAME; step++) {
            kt_scope scope = kt_cl_begin(gpu, queue, "diffuse");
            kt_scope_set_work(scope, &(kt_work){.groups = {SIDE / GROUP, SIDE / GROUP, 1},
                                                .group_size = {GROUP, GROUP, 1},
                                                .bytes_read = PLATE_BYTES,
                                                .bytes_written = PLATE_BYTES});
            set_buffers(s->diffuse, s->plates[step % 2], s->plates[1 - step % 2]);
            error |= clEnqueueNDRangeKernel(queue, s->diffuse, 2, NULL, (size_t[]){SIDE, SIDE},
                                            (size_t[]){GROUP, GROUP}, 0, NULL, kt_cl_event(gpu, queue));
            kt_cl_end(gpu, queue, scope);
        }
    }
    {
        KT_CL_SCOPE_GUARD(gpu, queue, "measure");
        set_buffers(s->average_rows, s->plates[0], s->means);
        {
            KT_CL_SCOPE_GUARD(gpu, queue, "average rows");
            error |= clEnqueueNDRangeKernel(queue, s->average_rows, 1, NULL, &(size_t){SIDE}, NULL, 0, NULL,
                                            kt_cl_event(gpu, queue));
        }
        {
            KT_CL_SCOPE_GUARD(gpu, queue, "read back");
            error |= clEnqueueReadBuffer(queue, s->means, CL_TRUE, 0, sizeof(float) * SIDE, means, 0, NULL,
                                         kt_cl_event(gpu, queue));
        }
    }
    check(error == CL_SUCCESS, "cannot enqueue a frame");
}

/* Results arrive when the GPU has finished a frame, which may be a few frames later. */
static void print_last_frame(kt_profiler *profiler)
{
    const kt_frame *frame;
    while (kt_poll_frame(profiler, &frame) == KT_OK)
        if (frame->number == FRAMES - 1)
            kt_frame_print(frame, stdout);
}

int main(void)
{
    solver s = open_solver();
    kt_profiler *profiler;
    kt_cl *gpu;
    bool is_ready = kt_profiler_create(NULL, &profiler) == KT_OK &&
                    kt_cl_create(profiler, &KT_DESC(kt_cl_desc, .device = s.device), &gpu) == KT_OK;
    check(is_ready, kt_last_error());

    float means[SIDE];
    for (int frame = 0; frame < FRAMES; frame++) {
        run_frame(&s, gpu, means);
        kt_end_frame(profiler);
        print_last_frame(profiler);
    }
    clFinish(s.queue);
    print_last_frame(profiler);
    printf("Five rows from the hot edge, the plate has reached %.1f degrees.\n", means[5]);

    kt_cl_destroy(gpu);
    kt_profiler_destroy(profiler);
    close_solver(&s);
    return 0;
}
