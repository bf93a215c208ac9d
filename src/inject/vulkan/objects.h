/* What the layer remembers of a program's objects, to name and size its operations. Knowledge is optional: without
 * it an operation has a plainer name or no size, and is timed all the same. */
#ifndef KT_INJECT_VULKAN_OBJECTS_H
#define KT_INJECT_VULKAN_OBJECTS_H

#include "inject/vulkan/layer.h"
#include "inject/vulkan/spirv.h"

#define KT_LAYER_NAME_SIZE 160

typedef enum kt_layer_place {
    KT_PLACE_UNKNOWN,
    KT_PLACE_HOST,
    KT_PLACE_DEVICE,
} kt_layer_place;

typedef struct kt_layer_object {
    VkObjectType type;
    uint32_t twins; /* how many other objects Vulkan has given the same handle, as it may if they are alike */
    char *name;     /* the program's, or null */
    void *extra;    /* freed with it: see below */
    union {
        struct {
            uint64_t bytes;
            kt_layer_place place;
            uint32_t link; /* of memory whose allocation is in the trace */
        } storage;         /* a buffer, or device memory */
        struct {
            VkFormat format;
            VkExtent3D extent;
            uint32_t levels, layers;
            VkImage image; /* of a view */
        } image;
        struct {
            uint64_t hash;
            size_t entry_count;     /* of a module, whose extra is its kt_spirv_entry array */
            uint32_t group_size[3]; /* of a pipeline or shader object, whose extra is the name that we made for it */
        } code;
        uint32_t count;      /* of a render pass's view masks or a framebuffer's VkImageViews, which are its extra */
        uint64_t last_frame; /* in which a swapchain was presented, counting from 1 */
        struct {
            uint64_t floor; /* up to this value, no signal of the trace is waited for */
            uint32_t count, capacity, awaited_count;
            bool is_timeline;
        } signals; /* of a fence or a semaphore, which are its extra */
        struct {
            uint32_t family;
            struct kt_layer_command *first;
        } pool;
    };
} kt_layer_object;

/* Takes over the object's `extra`, even if memory runs out. */
void kt_layer_remember(kt_layer_device *device, uint64_t handle, kt_layer_object object);

/* For an object whose creation the layer may not have seen. */
void kt_layer_remember_if_new(kt_layer_device *device, VkObjectType type, uint64_t handle);

/* Call it before the driver frees the handle, which another thread may be given at once. */
void kt_layer_forget(kt_layer_device *device, VkObjectType type, uint64_t handle);

/* Needs the device's lock, which also guards every object's name. Null if the object is not known. */
kt_layer_object *kt_layer_find(kt_layer_device *device, VkObjectType type, uint64_t handle);

/* A copy with no `name` or `extra`, all zeros if the object is not known. If `name` is given it gets the object's. */
kt_layer_object kt_layer_look_up(kt_layer_device *device, VkObjectType type, uint64_t handle,
                                 char name[KT_LAYER_NAME_SIZE]);

/* Null is "". What does not fit is cut between characters. */
void kt_layer_copy_name(char into[KT_LAYER_NAME_SIZE], const char *name);

void kt_layer_free_objects(kt_layer_device *device);

#endif
