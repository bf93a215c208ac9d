/* The inside of the fake driver. */
#ifndef KT_TESTS_VULKAN_FAKE_OBJECTS_H
#define KT_TESTS_VULKAN_FAKE_OBJECTS_H

#include "fake.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vk_icd.h>

#define REQUIRE(condition, rule) ((condition) ? (void)0 : ((void)fprintf(stderr, "fake driver: %s\n", rule), abort()))

typedef struct entry {
    const char *name;
    PFN_vkVoidFunction function;
} entry;

#define ENTRY(name, function)                      \
    {                                              \
        "vk" #name, (PFN_vkVoidFunction)(function) \
    }

typedef struct query {
    bool is_reset, is_available;
    uint64_t ticks;
    int64_t written_ns;
} query;

struct VkQueryPool_T {
    uint32_t count;
    query queries[];
};

struct VkBuffer_T {
    VkDeviceSize size;
    char *bytes;
};

struct VkRenderPass_T {
    uint32_t view_mask;
};

struct VkCommandPool_T {
    uint32_t family;
    struct VkCommandBuffer_T *first;
};

struct VkCommandBuffer_T {
    VK_LOADER_DATA loader;
    uint32_t family;
    struct command *commands;
    size_t count, capacity;
    struct VkCommandBuffer_T *next;
};

struct VkFence_T {
    int64_t signalled_ns; /* INT64_MAX until its work has run */
};

struct VkQueue_T {
    VK_LOADER_DATA loader;
    uint32_t family;
    int64_t free_ns, top_ns; /* when all work so far ends, and when the top of the pipe reaches this far */
    struct batch *oldest;
};

struct VkDevice_T {
    VK_LOADER_DATA loader;
    bool has_host_reset, has_novelty, has_calibration;
    struct VkQueue_T queues[FAKE_FAMILY_COUNT][2];
};

extern fake_state state;
extern const VkQueueFamilyProperties families[FAKE_FAMILY_COUNT];

/* Commands, queues, fences and reading queries. It ends with a null name. */
extern const entry running_entries[];

#endif
