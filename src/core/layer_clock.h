/* WebGPU cannot read its device's clock, but under `kerntime record` the Vulkan layer beneath it can. */
#ifndef KT_CORE_LAYER_CLOCK_H
#define KT_CORE_LAYER_CLOCK_H

#include "core/gpu_clock.h"

/* The layer's soname. */
#define KT_LAYER_LIBRARY "libkerntime_vulkan.so"

/* The layer exports this, and a program may hold another release of the library, so it never changes. False unless
 * exactly one device that is being recorded has this name, and ticks of this length. */
KT_API bool kt_layer_read_clock(const char *device_name, double period_ns, kt_calibration *sample);

#endif
