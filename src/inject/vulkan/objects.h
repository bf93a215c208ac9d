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

/* Of device memory, a buffer or an image. */
typedef struct kt_layer_storage {
    uint64_t bytes;
    kt_layer_place place; /* once it is bound */
    uint32_t heap;
    bool is_mappable;
    int64_t since_ns;
    uint32_t link; /* once it is in the trace */
} kt_layer_storage;

typedef struct kt_layer_stage {
    VkShaderStageFlagBits stage;
    uint64_t code; /* its kt_hash_bytes */
} kt_layer_stage;

/* The extra of a pipeline or a shader object. Its stages are listed only with record --shaders. */
typedef struct kt_layer_program {
    char name[KT_LAYER_NAME_SIZE]; /* that we made for it */
    int rank;                      /* of the stage that gave the name */
    size_t stage_count;
    kt_layer_stage stages[];
} kt_layer_program;

/* The extra of a module. */
typedef struct kt_layer_module {
    char hint[KT_SPIRV_HINT_SIZE];
    size_t entry_count;
    kt_spirv_entry entries[];
} kt_layer_module;

typedef struct kt_layer_object {
    VkObjectType type;
    uint32_t twins; /* how many other objects Vulkan has given the same handle, as it may if they are alike */
    char *name;     /* the program's, or null */
    void *extra;    /* freed with it: see below */
    kt_layer_storage storage;
    union {
        VkBufferUsageFlags usage; /* of a buffer */
        struct {
            VkFormat format;
            VkExtent3D extent;
            uint32_t levels, layers;
            VkImage image; /* of a view */
            bool is_disjoint;
        } image;
        struct {
            uint64_t hash;
            uint32_t group_size[3]; /* of a pipeline or shader object */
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

static inline bool kt_layer_is_for_staging(VkBufferUsageFlags usage)
{
    return !(usage & ~(VkBufferUsageFlags)(VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT));
}

static inline kt_layer_object *kt_layer_object_at(uint64_t value)
{
    return (kt_layer_object *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr): maps hold integers
}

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

/* Needs the lock. The program's name for an object, or the one that we made for a pipeline or shader object, or null.
 */
const char *kt_layer_name_of(const kt_layer_object *object);

/* With record --shaders, says in the trace which code a pipeline or shader object has, under its present name. */
void kt_layer_keep_use(kt_layer_device *device, VkObjectType type, uint64_t handle);

/* Puts what has been allocated or bound into the trace, if a window is open. */
void kt_layer_write_memory(kt_layer_device *device);

/* Needs the lock. For an object that is about to be forgotten. */
void kt_layer_release_memory(kt_layer_device *device, kt_layer_object *object);

void kt_layer_free_objects(kt_layer_device *device);

#endif
