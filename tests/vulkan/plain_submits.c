/* The example with scopes, as a program that goes on calling vkQueueSubmit. */
#include <kerntime/vulkan.h>

#define kt_vk_submit(gpu, ...) vkQueueSubmit(__VA_ARGS__)

#include "../../examples/vulkan/scopes.c" /* NOLINT(bugprone-suspicious-include) */
