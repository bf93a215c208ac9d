/* A Vulkan driver for tests, with what lavapipe lacks, and with times that are known exactly. The real loader loads it.
 * It aborts, saying why, when a rule about queries, queues or suspended passes is broken. */
#ifndef KT_TESTS_VULKAN_FAKE_H
#define KT_TESTS_VULKAN_FAKE_H

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

#define FAKE_NAME "Fake GPU"

enum {
    FAKE_GRAPHICS, /* two queues, 64 bits */
    FAKE_COMPUTE,  /* 36 bits */
    FAKE_TRANSFER, /* 64 bits */
    FAKE_UNTIMED,  /* compute, with no timestamps */
    FAKE_FAMILY_COUNT,
};

/* A tick is 2 ns. A dispatch or a ray-tracing launch takes 1 µs for each unit of its width, a buffer copy 2 ns a byte,
 * and a timestamp no time. */
#define FAKE_FILL_NS 3000
#define FAKE_DRAW_NS 7000
#define FAKE_BARRIER_NS 100
#define FAKE_NOVELTY_NS 500000

/* With this in the environment it says that it is NVIDIA's driver. Like that, it writes a timestamp at the top of the
 * pipe without waiting for the work before it, unless a barrier lies between. */
#define FAKE_NVIDIA_VARIABLE "FAKE_IS_NVIDIA"

/* A command that no header knows, offered with this extension. It checks that its arguments count from 1. */
#define FAKE_NOVELTY_EXTENSION "VK_FAKE_novelty"
typedef void (*fake_novelty)(VkCommandBuffer commands, uint32_t, float, uint64_t, int, int, int, int, int, float,
                             uint64_t);
#define FAKE_NOVELTY "vkCmdNoveltyFAKE"

/* Change it between Vulkan calls. */
typedef struct fake_state {
    _Atomic bool is_stalled; /* nothing runs */
    _Atomic bool is_lost;
    bool is_tiler;             /* a pass's draws all run at its end */
    int failing_creation;      /* if above 0, the creation or allocation with this number fails, counting from now */
    bool fails_submit;         /* the next one */
    bool allows_missing_reset; /* with no host reset and no memory for a command buffer, nothing can reset a query */
    _Atomic unsigned timestamp_count, barrier_count, query_copy_count, query_pool_count;
    _Atomic int object_count; /* that are alive */
} fake_state;

typedef fake_state *(*fake_get_state)(void);
#define FAKE_GET_STATE "vkGetStateFAKE"

#endif
