/* What the layer reads from SPIR-V, and knows of formats. */
#include "inject/vulkan/formats.h"
#include "inject/vulkan/spirv.h"
#include "support/test.h"

#include <stdlib.h>

#include "sized.comp.h"

#define OP(code, operand_count) ((uint32_t)((operand_count) + 1) << 16 | (code))

static kt_spirv_entries read_copy(const uint32_t *words, size_t count)
{
    uint32_t *copy = malloc(count * sizeof *copy + 1); /* so that a sanitizer sees a read past its end */
    assert_non_null(copy);
    memcpy(copy, words, count * sizeof *copy);
    kt_spirv_entries entries = {0};
    kt_spirv_read(copy, count, &entries);
    free(copy);
    return entries;
}

static void a_specialised_size_keeps_its_constant_and_default(void **state)
{
    (void)state;
    kt_spirv_entries entries = read_copy(sized_comp, KT_COUNT(sized_comp));
    assert_int_equal(entries.count, 1);
    assert_int_equal(entries.items[0].name_hash, kt_hash_text("main"));
    const kt_spirv_dimension *size = entries.items[0].dimensions;
    assert_true(size[0].size == 32 && size[0].is_specialised && size[0].specialisation == 7);
    assert_true(size[1].size == 4 && !size[1].is_specialised);
    assert_int_equal(size[2].size, 1);
    kt_array_free(&entries);
}

static void each_compute_entry_point_has_its_own_size(void **state)
{
    (void)state;
    // clang-format off
    static const uint32_t words[] = {
        0x07230203, 0x10600, 0, 20, 0,
        OP(15, 3), 5, 1, 'a',         /* OpEntryPoint GLCompute */
        OP(15, 3), 0, 2, 'v',         /* OpEntryPoint Vertex */
        OP(15, 3), 5, 3, 'b',
        OP(16, 5), 1, 17, 8, 4, 2,    /* OpExecutionMode LocalSize */
        OP(331, 5), 3, 38, 10, 11, 9, /* OpExecutionModeId LocalSizeId, whose last is no constant */
        OP(43, 3), 6, 10, 128,        /* OpConstant */
        OP(43, 3), 6, 11, 1,
    };
    // clang-format on
    kt_spirv_entries entries = read_copy(words, KT_COUNT(words));
    assert_int_equal(entries.count, 2);
    static const uint32_t sizes[2][3] = {{8, 4, 2}, {128, 1, 0}};
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(entries.items[i / 3].dimensions[i % 3].size, sizes[i / 3][i % 3]);
    assert_int_equal(entries.items[1].name_hash, kt_hash_text("b"));
    kt_array_free(&entries);
}

static void a_cut_module_gives_its_true_size_or_none(void **state)
{
    (void)state;
    for (size_t count = 0; count < KT_COUNT(sized_comp); count++) {
        kt_spirv_entries entries = read_copy(sized_comp, count);
        KT_EACH(entry, &entries)
            assert_true(entry->dimensions[0].size == 32 || entry->dimensions[0].size == 0);
        kt_array_free(&entries);
    }
}

#define TEXT(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

static void a_module_is_known_by_its_file_its_largest_function_or_its_first_resource(void **state)
{
    (void)state;
    // clang-format off
    uint32_t words[] = {
        0x07230203, 0x10000, 0, 100, 0,
        OP(7, 3), 1, TEXT('a', '/', 'b', '.'), TEXT('f', 's', 0, 0),
        OP(3, 3), 2, 450, 1,
        OP(5, 2), 2, TEXT('f', '(', 'i', 0),
        OP(5, 2), 3, TEXT('b', 'i', 'g', 0),
        OP(5, 2), 4, TEXT('s', 'k', 'y', 0),
        OP(71, 3), 4, 34, 0,
        OP(54, 4), 9, 2, 0, 9, OP(56, 0),
        OP(54, 4), 9, 3, 0, 9, OP(0, 0), OP(56, 0),
    };
    // clang-format on
    static const struct {
        size_t left_out;
        const char *hint;
    } cuts[] = {{0, "big"}, {1, "f"}, {8, "sky"}, {14, ""}};
    char hint[KT_SPIRV_HINT_SIZE];
    kt_spirv_hint(words, KT_COUNT(words), hint);
    assert_string_equal(hint, "b.fs");
    words[12] = 0;
    for (size_t i = 0; i < KT_COUNT(cuts); i++) {
        kt_spirv_hint(words, KT_COUNT(words) - cuts[i].left_out, hint);
        assert_string_equal(hint, cuts[i].hint);
    }
}

static void regions_have_the_bytes_of_their_format(void **state)
{
    (void)state;
    static const struct {
        VkFormat format;
        VkImageAspectFlags aspect;
        uint64_t bytes;
    } cases[] = {
        {VK_FORMAT_B8G8R8A8_SRGB, VK_IMAGE_ASPECT_COLOR_BIT, 240},
        {VK_FORMAT_R16G16B16A16_SFLOAT, VK_IMAGE_ASPECT_COLOR_BIT, 480},
        {VK_FORMAT_D32_SFLOAT_S8_UINT, VK_IMAGE_ASPECT_DEPTH_BIT, 240},
        {VK_FORMAT_D32_SFLOAT_S8_UINT, VK_IMAGE_ASPECT_STENCIL_BIT, 60},
        {VK_FORMAT_D24_UNORM_S8_UINT, VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT, 240},
        {VK_FORMAT_D16_UNORM_S8_UINT, VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT, 180},
        {VK_FORMAT_BC1_RGB_SRGB_BLOCK, VK_IMAGE_ASPECT_COLOR_BIT, 48},
        {VK_FORMAT_ASTC_10x5_UNORM_BLOCK, VK_IMAGE_ASPECT_COLOR_BIT, 32},
        {VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, VK_IMAGE_ASPECT_PLANE_1_BIT, 120},
        {VK_FORMAT_UNDEFINED, VK_IMAGE_ASPECT_COLOR_BIT, 0},
    };
    for (size_t i = 0; i < KT_COUNT(cases); i++)
        assert_int_equal(kt_layer_region_bytes(cases[i].format, cases[i].aspect, (VkExtent3D){10, 6, 1}),
                         cases[i].bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_specialised_size_keeps_its_constant_and_default),
        cmocka_unit_test(each_compute_entry_point_has_its_own_size),
        cmocka_unit_test(a_cut_module_gives_its_true_size_or_none),
        cmocka_unit_test(a_module_is_known_by_its_file_its_largest_function_or_its_first_resource),
        cmocka_unit_test(regions_have_the_bytes_of_their_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
