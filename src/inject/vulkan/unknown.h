/* Commands that the layer has no hook for, such as those newer than its headers. They may do work, so the layer has to
 * see them go by: to start the batch before them, and to charge them to no operation. */
#ifndef KT_INJECT_VULKAN_UNKNOWN_H
#define KT_INJECT_VULKAN_UNKNOWN_H

#include "backend/vulkan/driver.h"

/* For each device. Vulkan 1.4 with every extension has about half as many. */
#define KT_LAYER_UNKNOWN_LIMIT 128

struct kt_layer_device;

typedef struct kt_layer_unknown {
    PFN_vkVoidFunction next;
    bool may_resume; /* a render pass, before which no timestamp may come */
} kt_layer_unknown;

/* What the program is to call in place of `next`, which is `next` itself if the function can do no work on the GPU. */
PFN_vkVoidFunction kt_layer_watch_unknown(struct kt_layer_device *device, const char *name, PFN_vkVoidFunction next);

#endif
