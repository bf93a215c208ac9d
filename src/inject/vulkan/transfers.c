/* Copies, fills and clears, with the bytes that they write. */
#include "base/os/format.h"
#include "inject/vulkan/commands.h"
#include "inject/vulkan/formats.h"

#include <stdlib.h>

/* One side of a transfer. */
typedef struct side {
    kt_layer_object object;
    kt_layer_place place;
    char name[KT_LAYER_NAME_SIZE]; /* the program's, or else what it is */
} side;

static const side host = {.place = KT_PLACE_HOST, .name = "host"};

/* Where all memory is the device's, as on an integrated GPU, a staging buffer still stands for the host. */
static side buffer_side(kt_layer_command *command, VkBuffer buffer)
{
    side own;
    own.object = kt_layer_look_up(command->device, VK_OBJECT_TYPE_BUFFER, (uint64_t)buffer, own.name);
    bool is_staging = own.object.storage.is_mappable && kt_layer_is_for_staging(own.object.usage);
    own.place = is_staging ? KT_PLACE_HOST : own.object.storage.place;
    if (!*own.name)
        kt_layer_copy_name(own.name, "buffer");
    return own;
}

static side image_side(kt_layer_command *command, VkImage image)
{
    side own = {.place = KT_PLACE_DEVICE};
    own.object = kt_layer_look_up(command->device, VK_OBJECT_TYPE_IMAGE, (uint64_t)image, own.name);
    if (!*own.name)
        kt_layer_copy_name(own.name, "image");
    return own;
}

/* With no bytes, their number is not known. */
static void begin_copy(kt_layer_command *command, const char *verb, const side *from, const side *to, uint64_t bytes)
{
    static const char *const directions[3][3] = {
        [KT_PLACE_HOST] = {NULL, "host_to_host", "host_to_device"},
        [KT_PLACE_DEVICE] = {NULL, "device_to_host", "device_to_device"},
    };
    char name[3 * KT_LAYER_NAME_SIZE];
    kt_format(name, sizeof name, "%s %s to %s", verb, from->name, to->name);
    const char *direction = directions[from->place][to->place];
    kt_field fields[2];
    size_t count = 0;
    if (bytes)
        fields[count++] = KT_INTEGER_FIELD(BYTES, bytes);
    if (direction)
        fields[count++] = KT_TEXT_FIELD(DIRECTION, direction);
    kt_layer_add_member(command, KT_EVENT_COPY, name, (kt_fields){fields, count});
}

static void begin_fill(kt_layer_command *command, const char *verb, const side *target, uint64_t bytes)
{
    char name[2 * KT_LAYER_NAME_SIZE];
    kt_format(name, sizeof name, "%s %s", verb, target->name);
    kt_layer_add_member(command, KT_EVENT_FILL, name, (kt_fields){&KT_INTEGER_FIELD(BYTES, bytes), bytes != 0});
}

/* A copy from an array to a 3D image gives its slices both as layers and as depth. */
static uint64_t region_bytes(const side *image, VkImageSubresourceLayers part, VkExtent3D extent)
{
    uint32_t layers = part.layerCount;
    if (layers == VK_REMAINING_ARRAY_LAYERS)
        layers = image->object.image.layers - part.baseArrayLayer;
    extent.depth = KT_MAX(extent.depth, layers);
    return kt_layer_region_bytes(image->object.image.format, part.aspectMask, extent);
}

static VkExtent3D extent_between(const VkOffset3D corners[2])
{
    return (VkExtent3D){(uint32_t)abs(corners[1].x - corners[0].x), (uint32_t)abs(corners[1].y - corners[0].y),
                        (uint32_t)abs(corners[1].z - corners[0].z)};
}

/* Each copy has two forms, whose regions have the same members. `bytes_of` sees `from`, `to` and `region`. */
#define COPY(Name, verb, from_side, to_side, count, regions, bytes_of, ...)                               \
    do {                                                                                                  \
        kt_layer_device *device = kt_layer_device_of(commands);                                           \
        kt_layer_command *command = kt_layer_enter(device, commands, KT_DETAIL_PASS);                     \
        if (command) {                                                                                    \
            side from = from_side;                                                                        \
            side to = to_side;                                                                            \
            uint64_t bytes = 0;                                                                           \
            for (const __typeof__(*(regions)) *region = regions; region != (regions) + (count); region++) \
                bytes += (bytes_of);                                                                      \
            begin_copy(command, verb, &from, &to, bytes);                                                 \
        }                                                                                                 \
        device->next.Name(commands, __VA_ARGS__);                                                         \
    } while (0)

#define BUFFER_TO_BUFFER(Name, source, target, count, regions, ...)                                              \
    COPY(Name, "copy", buffer_side(command, source), buffer_side(command, target), count, regions, region->size, \
         __VA_ARGS__)
#define BUFFER_TO_IMAGE(Name, source, target, count, regions, ...)                                \
    COPY(Name, "copy", buffer_side(command, source), image_side(command, target), count, regions, \
         region_bytes(&to, region->imageSubresource, region->imageExtent), __VA_ARGS__)
#define IMAGE_TO_BUFFER(Name, source, target, count, regions, ...)                                \
    COPY(Name, "copy", image_side(command, source), buffer_side(command, target), count, regions, \
         region_bytes(&from, region->imageSubresource, region->imageExtent), __VA_ARGS__)
#define IMAGE_TO_IMAGE(Name, verb, source, target, count, regions, ...)                        \
    COPY(Name, verb, image_side(command, source), image_side(command, target), count, regions, \
         region_bytes(&from, region->srcSubresource, region->extent), __VA_ARGS__)
#define BLIT(Name, source, target, count, regions, ...)                                          \
    COPY(Name, "blit", image_side(command, source), image_side(command, target), count, regions, \
         region_bytes(&to, region->dstSubresource, extent_between(region->dstOffsets)), __VA_ARGS__)

void kt_layer_CmdCopyBuffer(VkCommandBuffer commands, VkBuffer source, VkBuffer target, uint32_t count,
                            const VkBufferCopy *regions)
{
    BUFFER_TO_BUFFER(CmdCopyBuffer, source, target, count, regions, source, target, count, regions);
}

void kt_layer_CmdCopyBuffer2(VkCommandBuffer commands, const VkCopyBufferInfo2 *info)
{
    BUFFER_TO_BUFFER(CmdCopyBuffer2, info->srcBuffer, info->dstBuffer, info->regionCount, info->pRegions, info);
}

void kt_layer_CmdCopyBufferToImage(VkCommandBuffer commands, VkBuffer source, VkImage target, VkImageLayout layout,
                                   uint32_t count, const VkBufferImageCopy *regions)
{
    BUFFER_TO_IMAGE(CmdCopyBufferToImage, source, target, count, regions, source, target, layout, count, regions);
}

void kt_layer_CmdCopyBufferToImage2(VkCommandBuffer commands, const VkCopyBufferToImageInfo2 *info)
{
    BUFFER_TO_IMAGE(CmdCopyBufferToImage2, info->srcBuffer, info->dstImage, info->regionCount, info->pRegions, info);
}

void kt_layer_CmdCopyImageToBuffer(VkCommandBuffer commands, VkImage source, VkImageLayout layout, VkBuffer target,
                                   uint32_t count, const VkBufferImageCopy *regions)
{
    IMAGE_TO_BUFFER(CmdCopyImageToBuffer, source, target, count, regions, source, layout, target, count, regions);
}

void kt_layer_CmdCopyImageToBuffer2(VkCommandBuffer commands, const VkCopyImageToBufferInfo2 *info)
{
    IMAGE_TO_BUFFER(CmdCopyImageToBuffer2, info->srcImage, info->dstBuffer, info->regionCount, info->pRegions, info);
}

void kt_layer_CmdCopyImage(VkCommandBuffer commands, VkImage source, VkImageLayout source_layout, VkImage target,
                           VkImageLayout target_layout, uint32_t count, const VkImageCopy *regions)
{
    IMAGE_TO_IMAGE(CmdCopyImage, "copy", source, target, count, regions, source, source_layout, target, target_layout,
                   count, regions);
}

void kt_layer_CmdCopyImage2(VkCommandBuffer commands, const VkCopyImageInfo2 *info)
{
    IMAGE_TO_IMAGE(CmdCopyImage2, "copy", info->srcImage, info->dstImage, info->regionCount, info->pRegions, info);
}

void kt_layer_CmdResolveImage(VkCommandBuffer commands, VkImage source, VkImageLayout source_layout, VkImage target,
                              VkImageLayout target_layout, uint32_t count, const VkImageResolve *regions)
{
    IMAGE_TO_IMAGE(CmdResolveImage, "resolve", source, target, count, regions, source, source_layout, target,
                   target_layout, count, regions);
}

void kt_layer_CmdResolveImage2(VkCommandBuffer commands, const VkResolveImageInfo2 *info)
{
    IMAGE_TO_IMAGE(CmdResolveImage2, "resolve", info->srcImage, info->dstImage, info->regionCount, info->pRegions,
                   info);
}

void kt_layer_CmdBlitImage(VkCommandBuffer commands, VkImage source, VkImageLayout source_layout, VkImage target,
                           VkImageLayout target_layout, uint32_t count, const VkImageBlit *regions, VkFilter filter)
{
    BLIT(CmdBlitImage, source, target, count, regions, source, source_layout, target, target_layout, count, regions,
         filter);
}

void kt_layer_CmdBlitImage2(VkCommandBuffer commands, const VkBlitImageInfo2 *info)
{
    BLIT(CmdBlitImage2, info->srcImage, info->dstImage, info->regionCount, info->pRegions, info);
}

static void begin_update(kt_layer_command *command, VkBuffer buffer, VkDeviceSize size)
{
    side target = buffer_side(command, buffer);
    begin_copy(command, "copy", &host, &target, size);
}

void kt_layer_CmdUpdateBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                              const void *data)
{
    KT_LAYER_TIME(CmdUpdateBuffer, begin_update(command, buffer, size), buffer, offset, size, data);
}

static void begin_buffer_fill(kt_layer_command *command, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size)
{
    side target = buffer_side(command, buffer);
    uint64_t whole = target.object.storage.bytes;
    uint64_t rest = whole > offset ? (whole - offset) / 4 * 4 : 0;
    begin_fill(command, "fill", &target, size == VK_WHOLE_SIZE ? rest : size);
}

void kt_layer_CmdFillBuffer(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                            uint32_t word)
{
    KT_LAYER_TIME(CmdFillBuffer, begin_buffer_fill(command, buffer, offset, size), buffer, offset, size, word);
}

static void begin_clear(kt_layer_command *command, VkImage image, uint32_t count, const VkImageSubresourceRange *ranges)
{
    side target = image_side(command, image);
    VkExtent3D whole = target.object.image.extent;
    uint32_t levels = KT_MIN(target.object.image.levels, 32);
    uint64_t bytes = 0;
    for (const VkImageSubresourceRange *range = ranges; range != ranges + count; range++) {
        uint32_t first = range->baseMipLevel;
        for (uint32_t level = first; level < levels && level - first < range->levelCount; level++) {
            VkImageSubresourceLayers part = {range->aspectMask, level, range->baseArrayLayer, range->layerCount};
            VkExtent3D extent = {KT_MAX(whole.width >> level, 1), KT_MAX(whole.height >> level, 1),
                                 KT_MAX(whole.depth >> level, 1)};
            bytes += region_bytes(&target, part, extent);
        }
    }
    begin_fill(command, "clear", &target, bytes);
}

void kt_layer_CmdClearColorImage(VkCommandBuffer commands, VkImage image, VkImageLayout layout,
                                 const VkClearColorValue *value, uint32_t count, const VkImageSubresourceRange *ranges)
{
    KT_LAYER_TIME(CmdClearColorImage, begin_clear(command, image, count, ranges), image, layout, value, count, ranges);
}

void kt_layer_CmdClearDepthStencilImage(VkCommandBuffer commands, VkImage image, VkImageLayout layout,
                                        const VkClearDepthStencilValue *value, uint32_t count,
                                        const VkImageSubresourceRange *ranges)
{
    KT_LAYER_TIME(CmdClearDepthStencilImage, begin_clear(command, image, count, ranges), image, layout, value, count,
                  ranges);
}
