/* The sizes and short names of image formats. */
#ifndef KT_INJECT_VULKAN_FORMATS_H
#define KT_INJECT_VULKAN_FORMATS_H

#include "backend/vulkan/driver.h"

/* The bytes of one aspect of one layer of a region, as a buffer would hold them; 0 if the format is not known. */
uint64_t kt_layer_region_bytes(VkFormat format, VkImageAspectFlags aspect, VkExtent3D extent);

/* Its channels and their width, such as "rgba16f"; "image" if the format is not known. */
const char *kt_layer_format_name(VkFormat format);

#endif
