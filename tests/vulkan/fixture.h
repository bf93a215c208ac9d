/* A profiler on the stage's device for each test of the library's Vulkan scopes, and short ways to record for it. */
#ifndef KT_TESTS_VULKAN_FIXTURE_H
#define KT_TESTS_VULKAN_FIXTURE_H

#include "stage.h"
#include "support/inspect.h"
#include "support/test.h"

#include <kerntime/vulkan.h>

#define IN_PASS VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT
#define TEST(function) cmocka_unit_test_setup_teardown(function, attach, detach)

extern stage own;
extern caught said;
extern kt_profiler *profiler;
extern kt_vk *gpu;

kt_vk_desc usual_desc(void);
int attach(void **state);
int detach(void **state);

/* New command buffers, begun. The library is told of all but a plain one. */
VkCommandBuffer plain(VkCommandBufferUsageFlags usage);
VkCommandBuffer primary(uint32_t family, VkCommandBufferUsageFlags usage);
VkCommandBuffer secondary(VkCommandBufferUsageFlags usage);

/* Both give back their command buffer. */
VkCommandBuffer with_work(VkCommandBuffer commands, const char *label, uint32_t groups);
VkCommandBuffer ended(VkCommandBuffer commands);

VkResult submit_to(VkQueue queue, VkCommandBuffer commands);
void submit(VkCommandBuffer commands);
const kt_frame *finish_frame(void);

/* A real driver need only give it some time. */
void assert_takes(const kt_scope_result *scope, int64_t fake_ns);

/* on_the_fake.c. Returns how many failed. */
int run_tests_on_the_fake(void);

#endif
