/* Every OpenCL function that the recorder calls, and how hooks/, a part of the audit library, starts recorder/. */
#ifndef KT_INJECT_OPENCL_HOOK_LIST_H
#define KT_INJECT_OPENCL_HOOK_LIST_H

#include "base/os/library.h"

/* The recorder defines a function of the same name for each of these. */
#define HOOKED_CALLS(X)                         \
    X(clBuildProgram)                           \
    X(clCompileProgram)                         \
    X(clCreateBuffer)                           \
    X(clCreateBufferWithProperties)             \
    X(clCreateCommandQueue)                     \
    X(clCreateCommandQueueWithProperties)       \
    X(clCreateContext)                          \
    X(clCreateContextFromType)                  \
    X(clCreateImage)                            \
    X(clCreateImage2D)                          \
    X(clCreateImage3D)                          \
    X(clCreateImageWithProperties)              \
    X(clCreateProgramWithBinary)                \
    X(clCreateProgramWithIL)                    \
    X(clEnqueueBarrierWithWaitList)             \
    X(clEnqueueCopyBuffer)                      \
    X(clEnqueueCopyBufferRect)                  \
    X(clEnqueueCopyBufferToImage)               \
    X(clEnqueueCopyImage)                       \
    X(clEnqueueCopyImageToBuffer)               \
    X(clEnqueueFillBuffer)                      \
    X(clEnqueueFillImage)                       \
    X(clEnqueueMapBuffer)                       \
    X(clEnqueueMapImage)                        \
    X(clEnqueueMarker)                          \
    X(clEnqueueMarkerWithWaitList)              \
    X(clEnqueueMigrateMemObjects)               \
    X(clEnqueueNDRangeKernel)                   \
    X(clEnqueueNativeKernel)                    \
    X(clEnqueueReadBuffer)                      \
    X(clEnqueueReadBufferRect)                  \
    X(clEnqueueReadImage)                       \
    X(clEnqueueSVMFree)                         \
    X(clEnqueueSVMMap)                          \
    X(clEnqueueSVMMemFill)                      \
    X(clEnqueueSVMMemcpy)                       \
    X(clEnqueueSVMMigrateMem)                   \
    X(clEnqueueSVMUnmap)                        \
    X(clEnqueueTask)                            \
    X(clEnqueueUnmapMemObject)                  \
    X(clEnqueueWaitForEvents)                   \
    X(clEnqueueWriteBuffer)                     \
    X(clEnqueueWriteBufferRect)                 \
    X(clEnqueueWriteImage)                      \
    X(clFinish)                                 \
    X(clFlush)                                  \
    X(clGetCommandQueueInfo)                    \
    X(clGetContextInfo)                         \
    X(clGetEventInfo)                           \
    X(clGetEventProfilingInfo)                  \
    X(clGetExtensionFunctionAddressForPlatform) \
    X(clLinkProgram)                            \
    X(clReleaseCommandQueue)                    \
    X(clReleaseContext)                         \
    X(clReleaseMemObject)                       \
    X(clRetainCommandQueue)                     \
    X(clRetainContext)                          \
    X(clSVMAlloc)                               \
    X(clSVMFree)                                \
    X(clWaitForEvents)

#define OTHER_CALLS(X)    \
    X(clGetDeviceIDs)     \
    X(clGetDeviceInfo)    \
    X(clGetImageInfo)     \
    X(clGetKernelInfo)    \
    X(clGetMemObjectInfo) \
    X(clReleaseEvent)     \
    X(clRetainEvent)      \
    X(clSetMemObjectDestructorCallback)

#define CL_CALL_NUMBER(function) CL_CALL_##function,
enum {
    HOOKED_CALLS(CL_CALL_NUMBER) OTHER_CALLS(CL_CALL_NUMBER) CL_CALL_COUNT
};

#define CL_RECORDER_FILE "libkerntime_opencl.so"

/* Takes a loader's functions by their numbers, and returns those that stand for the hooked ones. Null if it records
 * another loader already. It may be called more than once. */
KT_API const kt_function *kt_cl_recorder_start(const kt_function *loader);

#endif
