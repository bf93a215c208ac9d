/* The boilerplate of a headless Vulkan program. Nothing here knows of kerntime. Any failure ends the program. */
#ifndef APP_H
#define APP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <vulkan/vulkan_core.h>

#define APP_FAMILY_LIMIT 8
#define APP_FRAMES_IN_FLIGHT 3

#define CHECK(call) app_check(call, #call)
void app_check(VkResult result, const char *call);

typedef struct app_options {
    bool wants_timing;    /* enable host query reset and calibrated timestamps, where the device has them */
    bool has_no_labels;   /* leave VK_EXT_debug_utils off, as a release build might */
    bool has_all_queues;  /* up to two of every family, not just the main one */
    const void *features; /* for VkDeviceCreateInfo.pNext */
    const char *extensions[4];
} app_options;

typedef struct app_frame {
    VkCommandBuffer commands;
    VkFence fence;
} app_frame;

typedef struct app {
    VkInstance instance;
    VkPhysicalDevice card;
    VkPhysicalDeviceProperties properties;
    VkQueueFamilyProperties families[APP_FAMILY_LIMIT];
    uint32_t family_count;
    VkDevice device;
    uint32_t family; /* the main one, with graphics and compute */
    VkQueue queue;
    bool has_host_query_reset;
    VkBufferUsageFlags buffer_usage; /* for new buffers, besides storage and transfers */
    atomic_uint complaint_count;     /* a validation layer's warnings and errors, which are printed too */

    VkCommandPool pool;
    app_frame frames[APP_FRAMES_IN_FLIGHT];
    unsigned frame_count;
    VkDescriptorPool descriptors;
    VkDescriptorSetLayout set_layout; /* two storage buffers */
    VkPipelineLayout layout;          /* that set, and 16 bytes of push constants */

    VkDebugUtilsMessengerEXT messenger;
    PFN_vkCmdBeginDebugUtilsLabelEXT begin_label;
    PFN_vkCmdEndDebugUtilsLabelEXT end_label;
    PFN_vkSetDebugUtilsObjectNameEXT set_name;
} app;

/* Chooses a GPU if there is one, and else a software device. */
void app_choose_device(app *app, const app_options *options);
bool app_has_extension(const app *app, const char *name);
void app_open_device(app *app, const app_options *options);

/* Both steps. */
void app_open(app *app, const app_options *options);
void app_close(app *app);

void app_begin_label(const app *app, VkCommandBuffer commands, const char *label);
void app_end_label(const app *app, VkCommandBuffer commands);

/* A null name is none. */
void app_name(const app *app, VkObjectType type, uint64_t handle, const char *name);

VkCommandPool app_create_pool(const app *app, uint32_t family);
VkCommandBuffer app_create_commands(const app *app, VkCommandPool pool, VkCommandBufferLevel level);
void app_begin_commands(VkCommandBuffer commands, VkCommandBufferUsageFlags usage);

/* Waits for the oldest frame in flight, and begins its command buffer again. Its fence is ready for a submit. */
app_frame *app_begin_frame(app *app);

/* Ends the command buffer, and describes a submit of it alone. */
VkSubmitInfo app_end_commands(const VkCommandBuffer *commands);

/* Makes all later commands wait for all earlier ones. */
void app_barrier(VkCommandBuffer commands);

double app_seconds(void);

/* Resources */

typedef struct app_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped; /* of one on the host */
} app_buffer;

app_buffer app_create_buffer(const app *app, const char *name, VkDeviceSize bytes, bool is_on_host);
void app_destroy_buffer(const app *app, app_buffer buffer);

/* Lasts as long as the app. */
VkDescriptorSet app_create_set(const app *app, app_buffer source, app_buffer target);

typedef struct app_code {
    const uint32_t *words;
    size_t bytes;
} app_code;

#define APP_CODE(array) ((app_code){array, sizeof(array)})

VkShaderModule app_create_module(const app *app, app_code code);

/* A variant other than 0 is the value of specialisation constant 0. */
VkPipeline app_create_kernel(const app *app, const char *name, app_code code, uint32_t variant);
void app_bind(const app *app, VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline,
              VkDescriptorSet set, const uint32_t constants[4]);

/* An RGBA8 image with a render pass that clears it and leaves it ready to be copied. */
typedef struct app_canvas {
    VkExtent2D size;
    VkImage image;
    VkDeviceMemory memory;
    VkImageView view;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
} app_canvas;

app_canvas app_create_canvas(const app *app, const char *name, VkExtent2D size, uint32_t view_mask);
void app_destroy_canvas(const app *app, app_canvas canvas);
void app_begin_pass(VkCommandBuffer commands, const app_canvas *canvas, VkSubpassContents contents);

/* Draws triangles with no vertex buffer, and adds their colours to the canvas. */
VkPipeline app_create_painter(const app *app, const char *name, const app_canvas *canvas, app_code vertex,
                              app_code fragment);

#endif
