/* The sizes and short names of GL's internal formats. */
#include "inject/opengl/recorder/objects.h"

#include <math.h>

/* The core profile's header lacks these. */
enum {
    LUMINANCE = 0x1909,
    LUMINANCE_ALPHA = 0x190a,
    ALPHA8 = 0x803c,
    LUMINANCE8 = 0x8040,
    LUMINANCE8_ALPHA8 = 0x8045,
    SRGB_DXT1 = 0x8c4c,
    SRGB_ALPHA_DXT3 = 0x8c4e,
    HALF_FLOAT_OES = 0x8d61,
    ETC1_RGB8 = 0x8d64,
    BGRA8 = 0x93a1,
};

typedef struct family {
    gl_format format;
    GLenum members[6];
} family;

#define PLAIN(name, bytes, ...) \
    {                           \
        {name, bytes, 1, 1},    \
        {                       \
            __VA_ARGS__         \
        }                       \
    }
#define BLOCKS(name, bytes, ...) \
    {                            \
        {name, bytes, 4, 4},     \
        {                        \
            __VA_ARGS__          \
        }                        \
    }

static const family families[] = {
    PLAIN("rgba8", 4, GL_RGBA8, GL_SRGB8_ALPHA8, GL_SRGB_ALPHA, GL_RGBA8I, GL_RGBA8UI, GL_RGBA8_SNORM),
    PLAIN("rgb8", 3, GL_RGB8, GL_SRGB8, GL_SRGB, GL_RGB8I, GL_RGB8UI, GL_RGB8_SNORM),
    PLAIN("rg8", 2, GL_RG8, GL_RG8I, GL_RG8UI, GL_RG8_SNORM, LUMINANCE8_ALPHA8),
    PLAIN("r8", 1, GL_R8, GL_R8I, GL_R8UI, GL_R8_SNORM, LUMINANCE8, ALPHA8),
    PLAIN("rgba16f", 8, GL_RGBA16F),
    PLAIN("rgba16", 8, GL_RGBA16, GL_RGBA16I, GL_RGBA16UI, GL_RGBA16_SNORM),
    PLAIN("rgb16f", 6, GL_RGB16F),
    PLAIN("rgb16", 6, GL_RGB16, GL_RGB16I, GL_RGB16UI, GL_RGB16_SNORM),
    PLAIN("rg16f", 4, GL_RG16F),
    PLAIN("rg16", 4, GL_RG16, GL_RG16I, GL_RG16UI, GL_RG16_SNORM),
    PLAIN("r16f", 2, GL_R16F),
    PLAIN("r16", 2, GL_R16, GL_R16I, GL_R16UI, GL_R16_SNORM),
    PLAIN("rgba32f", 16, GL_RGBA32F),
    PLAIN("rgba32", 16, GL_RGBA32I, GL_RGBA32UI),
    PLAIN("rgb32f", 12, GL_RGB32F),
    PLAIN("rgb32", 12, GL_RGB32I, GL_RGB32UI),
    PLAIN("rg32f", 8, GL_RG32F),
    PLAIN("rg32", 8, GL_RG32I, GL_RG32UI),
    PLAIN("r32f", 4, GL_R32F),
    PLAIN("r32", 4, GL_R32I, GL_R32UI),
    PLAIN("bgra8", 4, BGRA8),
    PLAIN("rgba4", 2, GL_RGBA4),
    PLAIN("rgb565", 2, GL_RGB565, GL_RGB5),
    PLAIN("rgb5a1", 2, GL_RGB5_A1),
    PLAIN("rgb10a2", 4, GL_RGB10_A2, GL_RGB10_A2UI, GL_RGB10),
    PLAIN("rg11b10", 4, GL_R11F_G11F_B10F),
    PLAIN("rgb9e5", 4, GL_RGB9_E5),
    PLAIN("d16", 2, GL_DEPTH_COMPONENT16),
    PLAIN("d24", 4, GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT),
    PLAIN("d32", 4, GL_DEPTH_COMPONENT32, GL_DEPTH_COMPONENT32F),
    PLAIN("d24s8", 4, GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL),
    PLAIN("d32s8", 8, GL_DEPTH32F_STENCIL8),
    PLAIN("s8", 1, GL_STENCIL_INDEX8),
    BLOCKS("bc", 8, GL_COMPRESSED_RGB_S3TC_DXT1_EXT, GL_COMPRESSED_RGBA_S3TC_DXT1_EXT, SRGB_DXT1, SRGB_DXT1 + 1,
           GL_COMPRESSED_RED_RGTC1, GL_COMPRESSED_SIGNED_RED_RGTC1),
    BLOCKS("bc", 16, GL_COMPRESSED_RGBA_S3TC_DXT3_EXT, GL_COMPRESSED_RGBA_S3TC_DXT5_EXT, SRGB_ALPHA_DXT3,
           SRGB_ALPHA_DXT3 + 1, GL_COMPRESSED_RG_RGTC2, GL_COMPRESSED_SIGNED_RG_RGTC2),
    BLOCKS("bc", 16, GL_COMPRESSED_RGBA_BPTC_UNORM, GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM,
           GL_COMPRESSED_RGB_BPTC_SIGNED_FLOAT, GL_COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT),
    BLOCKS("etc2", 8, ETC1_RGB8, GL_COMPRESSED_RGB8_ETC2, GL_COMPRESSED_SRGB8_ETC2,
           GL_COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2, GL_COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2),
    BLOCKS("etc2", 16, GL_COMPRESSED_RGBA8_ETC2_EAC, GL_COMPRESSED_SRGB8_ALPHA8_ETC2_EAC),
    BLOCKS("eac", 8, GL_COMPRESSED_R11_EAC, GL_COMPRESSED_SIGNED_R11_EAC),
    BLOCKS("eac", 16, GL_COMPRESSED_RG11_EAC, GL_COMPRESSED_SIGNED_RG11_EAC),
};

/* GL 1.0 gave a number of channels in place of a format. */
static int channels_of(GLenum format)
{
    static const GLenum formats[4][6] = {{1, GL_RED, GL_RED_INTEGER, GL_ALPHA, LUMINANCE},
                                         {2, GL_RG, GL_RG_INTEGER, LUMINANCE_ALPHA},
                                         {3, GL_RGB, GL_RGB_INTEGER, GL_BGR},
                                         {4, GL_RGBA, GL_RGBA_INTEGER, GL_BGRA}};
    for (int i = 0; i < 4; i++)
        for (const GLenum *member = formats[i]; *member; member++)
            if (*member == format)
                return i + 1;
    return 0;
}

static GLenum with_size(GLenum format, GLenum type)
{
    static const GLenum sized[4][4] = {{GL_R8, GL_RG8, GL_RGB8, GL_RGBA8},
                                       {GL_R16, GL_RG16, GL_RGB16, GL_RGBA16},
                                       {GL_R16F, GL_RG16F, GL_RGB16F, GL_RGBA16F},
                                       {GL_R32F, GL_RG32F, GL_RGB32F, GL_RGBA32F}};
    int channels = channels_of(format);
    if (!channels)
        return format;
    if (type == GL_UNSIGNED_SHORT_5_6_5)
        return GL_RGB565;
    if (type == GL_UNSIGNED_SHORT_4_4_4_4 || type == GL_UNSIGNED_SHORT_5_5_5_1)
        return type == GL_UNSIGNED_SHORT_4_4_4_4 ? GL_RGBA4 : GL_RGB5_A1;
    if (type == GL_FLOAT || type == GL_INT || type == GL_UNSIGNED_INT)
        return sized[3][channels - 1];
    bool is_half = type == GL_HALF_FLOAT || type == HALF_FLOAT_OES;
    return sized[is_half ? 2 : type == GL_SHORT || type == GL_UNSIGNED_SHORT][channels - 1];
}

gl_format format_of(GLenum internal_format, GLenum type)
{
    static const uint8_t astc[][2] = {{4, 4}, {5, 4},  {5, 5},  {6, 5},  {6, 6},   {8, 5},   {8, 6},
                                      {8, 8}, {10, 5}, {10, 6}, {10, 8}, {10, 10}, {12, 10}, {12, 12}};
    GLenum sized = with_size(internal_format, type);
    GLenum block = KT_MIN(sized - GL_COMPRESSED_RGBA_ASTC_4x4_KHR, sized - GL_COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR);
    if (block < KT_COUNT(astc))
        return (gl_format){"astc", 16, astc[block][0], astc[block][1]};
    for (size_t i = 0; sized && i < KT_COUNT(families); i++)
        for (size_t j = 0; j < KT_COUNT(families[i].members); j++)
            if (families[i].members[j] == sized)
                return families[i].format;
    return (gl_format){NULL, 0, 1, 1};
}

int64_t image_bytes(const gl_image *image)
{
    double bytes = 0; /* sizes that GL will refuse may overflow anything else */
    for (int level = 0; level < 32 && image->levels >> level && image->width && image->height; level++) {
        double columns = ceil((double)KT_MAX(image->width >> level, 1) / image->format.block_width);
        double rows = ceil((double)KT_MAX(image->height >> level, 1) / image->format.block_height);
        double slices = image->has_layers ? image->depth : KT_MAX(image->depth >> level, 1);
        bytes += image->levels >> level & 1 ? columns * rows * slices * image->format.bytes * image->copies : 0;
    }
    return bytes < 0x1p48 ? (int64_t)bytes : 0;
}
