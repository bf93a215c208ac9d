/* WebGPU is a library that a program brings with it, and its adapters are the devices of another API. With no stable
 * ABI to ask for those through, all that can be told from here is whether wgpu-native is installed, and which. */
#include "backend/probe.h"

#include "base/os/library.h"

#include <stdio.h>

kt_status kt_wgpu_probe(const kt_probe *probe)
{
    void *library = kt_library_load("libwgpu_native.so");
    if (!library)
        return kt_fail(KT_ERROR_UNSUPPORTED, "no libwgpu_native.so on the library path; programs may bring their own");

    uint32_t (*get_version)(void) = (uint32_t(*)(void))kt_library_function(library, "wgpuGetVersion");
    uint32_t version = get_version ? get_version() : 0;
    char driver[48] = "wgpu-native";
    if (version)
        snprintf(driver, sizeof driver, "wgpu-native %u.%u.%u.%u", version >> 24, version >> 16 & 0xff,
                 version >> 8 & 0xff, version & 0xff);
    bool has_period = kt_library_function(library, "wgpuQueueGetTimestampPeriod");
    probe->found(probe->user,
                 &(kt_probed_device){
                     .name = "the Vulkan and OpenGL devices",
                     .driver = driver,
                     .timing = "timestamp queries where the adapter has them, matched to the host by submit times",
                     .problem = has_period ? NULL : "this version needs kt_wgpu_desc.timestamp_period_ns to be set",
                 });
    return KT_OK;
}
