#include "inject/vulkan/formats.h"

/* Neighbouring values of VkFormat that differ only in how their bits are read. */
typedef struct family {
    VkFormat first, last;
    uint8_t bytes, block_width, block_height; /* of depth alone where there is depth and stencil */
    const char *name;
} family;

#define PLAIN(first, last, bytes, name)                        \
    {                                                          \
        VK_FORMAT_##first, VK_FORMAT_##last, bytes, 1, 1, name \
    }
#define BLOCKS(first, last, bytes, name)                                       \
    {                                                                          \
        VK_FORMAT_##first##_BLOCK, VK_FORMAT_##last##_BLOCK, bytes, 4, 4, name \
    }
#define ASTC(width, height)                                                                                         \
    {                                                                                                               \
        VK_FORMAT_ASTC_##width##x##height##_UNORM_BLOCK, VK_FORMAT_ASTC_##width##x##height##_SRGB_BLOCK, 16, width, \
            height, "astc"                                                                                          \
    }

static const family families[] = {
    PLAIN(R4G4_UNORM_PACK8, R4G4_UNORM_PACK8, 1, "rg4"),
    PLAIN(R4G4B4A4_UNORM_PACK16, B4G4R4A4_UNORM_PACK16, 2, "rgba4"),
    PLAIN(R5G6B5_UNORM_PACK16, B5G6R5_UNORM_PACK16, 2, "rgb565"),
    PLAIN(R5G5B5A1_UNORM_PACK16, A1R5G5B5_UNORM_PACK16, 2, "rgb5a1"),
    PLAIN(R8_UNORM, R8_SRGB, 1, "r8"),
    PLAIN(R8G8_UNORM, R8G8_SRGB, 2, "rg8"),
    PLAIN(R8G8B8_UNORM, B8G8R8_SRGB, 3, "rgb8"),
    PLAIN(R8G8B8A8_UNORM, R8G8B8A8_SRGB, 4, "rgba8"),
    PLAIN(B8G8R8A8_UNORM, B8G8R8A8_SRGB, 4, "bgra8"),
    PLAIN(A8B8G8R8_UNORM_PACK32, A8B8G8R8_SRGB_PACK32, 4, "abgr8"),
    PLAIN(A2R10G10B10_UNORM_PACK32, A2B10G10R10_SINT_PACK32, 4, "rgb10a2"),
    PLAIN(R16_UNORM, R16_SINT, 2, "r16"),
    PLAIN(R16_SFLOAT, R16_SFLOAT, 2, "r16f"),
    PLAIN(R16G16_UNORM, R16G16_SINT, 4, "rg16"),
    PLAIN(R16G16_SFLOAT, R16G16_SFLOAT, 4, "rg16f"),
    PLAIN(R16G16B16_UNORM, R16G16B16_SINT, 6, "rgb16"),
    PLAIN(R16G16B16_SFLOAT, R16G16B16_SFLOAT, 6, "rgb16f"),
    PLAIN(R16G16B16A16_UNORM, R16G16B16A16_SINT, 8, "rgba16"),
    PLAIN(R16G16B16A16_SFLOAT, R16G16B16A16_SFLOAT, 8, "rgba16f"),
    PLAIN(R32_UINT, R32_SINT, 4, "r32"),
    PLAIN(R32_SFLOAT, R32_SFLOAT, 4, "r32f"),
    PLAIN(R32G32_UINT, R32G32_SINT, 8, "rg32"),
    PLAIN(R32G32_SFLOAT, R32G32_SFLOAT, 8, "rg32f"),
    PLAIN(R32G32B32_UINT, R32G32B32_SINT, 12, "rgb32"),
    PLAIN(R32G32B32_SFLOAT, R32G32B32_SFLOAT, 12, "rgb32f"),
    PLAIN(R32G32B32A32_UINT, R32G32B32A32_SINT, 16, "rgba32"),
    PLAIN(R32G32B32A32_SFLOAT, R32G32B32A32_SFLOAT, 16, "rgba32f"),
    PLAIN(R64_UINT, R64_SFLOAT, 8, "r64"),
    PLAIN(B10G11R11_UFLOAT_PACK32, B10G11R11_UFLOAT_PACK32, 4, "rg11b10"),
    PLAIN(E5B9G9R9_UFLOAT_PACK32, E5B9G9R9_UFLOAT_PACK32, 4, "rgb9e5"),
    PLAIN(D16_UNORM, D16_UNORM, 2, "d16"),
    PLAIN(X8_D24_UNORM_PACK32, X8_D24_UNORM_PACK32, 4, "d24"),
    PLAIN(D32_SFLOAT, D32_SFLOAT, 4, "d32"),
    PLAIN(S8_UINT, S8_UINT, 1, "s8"),
    PLAIN(D16_UNORM_S8_UINT, D16_UNORM_S8_UINT, 2, "d16s8"),
    PLAIN(D24_UNORM_S8_UINT, D24_UNORM_S8_UINT, 4, "d24s8"),
    PLAIN(D32_SFLOAT_S8_UINT, D32_SFLOAT_S8_UINT, 4, "d32s8"),
    BLOCKS(BC1_RGB_UNORM, BC1_RGBA_SRGB, 8, "bc"),
    BLOCKS(BC2_UNORM, BC3_SRGB, 16, "bc"),
    BLOCKS(BC4_UNORM, BC4_SNORM, 8, "bc"),
    BLOCKS(BC5_UNORM, BC7_SRGB, 16, "bc"),
    BLOCKS(ETC2_R8G8B8_UNORM, ETC2_R8G8B8A1_SRGB, 8, "etc2"),
    BLOCKS(ETC2_R8G8B8A8_UNORM, ETC2_R8G8B8A8_SRGB, 16, "etc2"),
    BLOCKS(EAC_R11_UNORM, EAC_R11_SNORM, 8, "eac"),
    BLOCKS(EAC_R11G11_UNORM, EAC_R11G11_SNORM, 16, "eac"),
    ASTC(4, 4),
    ASTC(5, 4),
    ASTC(5, 5),
    ASTC(6, 5),
    ASTC(6, 6),
    ASTC(8, 5),
    ASTC(8, 6),
    ASTC(8, 8),
    ASTC(10, 5),
    ASTC(10, 6),
    ASTC(10, 8),
    ASTC(10, 10),
    ASTC(12, 10),
    ASTC(12, 12),
};

/* Of video formats, with the bytes of one sample. With two planes, the second holds both chroma samples. */
static const struct {
    VkFormat format;
    uint8_t bytes, planes;
} planar_formats[] = {
    {VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, 1, 3},
    {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, 1, 2},
    {VK_FORMAT_G8_B8_R8_3PLANE_422_UNORM, 1, 3},
    {VK_FORMAT_G8_B8R8_2PLANE_422_UNORM, 1, 2},
    {VK_FORMAT_G8_B8_R8_3PLANE_444_UNORM, 1, 3},
    {VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16, 2, 2},
    {VK_FORMAT_G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16, 2, 2},
    {VK_FORMAT_G16_B16_R16_3PLANE_420_UNORM, 2, 3},
    {VK_FORMAT_G16_B16R16_2PLANE_420_UNORM, 2, 2},
};

static const family *family_of(VkFormat format)
{
    for (size_t i = 0; i < KT_COUNT(families); i++)
        if (format >= families[i].first && format <= families[i].last)
            return &families[i];
    return NULL;
}

static uint64_t plane_texel_bytes(VkFormat format, VkImageAspectFlags aspect)
{
    for (size_t i = 0; i < KT_COUNT(planar_formats); i++)
        if (planar_formats[i].format == format)
            return planar_formats[i].bytes *
                   (planar_formats[i].planes == 2 && aspect == VK_IMAGE_ASPECT_PLANE_1_BIT ? UINT64_C(2) : 1);
    return 0;
}

uint64_t kt_layer_region_bytes(VkFormat format, VkImageAspectFlags aspect, VkExtent3D extent)
{
    const family *known = family_of(format);
    if (!known)
        return plane_texel_bytes(format, aspect) * extent.width * extent.height * extent.depth;
    uint64_t bytes = aspect == VK_IMAGE_ASPECT_STENCIL_BIT ? 1 : known->bytes;
    if (aspect == (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT) && format != VK_FORMAT_D24_UNORM_S8_UINT)
        bytes++; /* in that format the stencil takes the byte that pads the depth */
    uint64_t columns = ((uint64_t)extent.width + known->block_width - 1) / known->block_width;
    uint64_t rows = ((uint64_t)extent.height + known->block_height - 1) / known->block_height;
    return bytes * columns * rows * extent.depth;
}

const char *kt_layer_format_name(VkFormat format)
{
    const family *known = family_of(format);
    return known ? known->name : "image";
}
