#include "bench/keeper.h"

#include <string.h>

void *kt_keep_bytes(kt_keeper *keeper, const void *bytes, size_t size)
{
    void *copy = kt_arena_copy(&keeper->arena, bytes, size);
    keeper->has_failed |= !copy;
    return copy;
}

const char *kt_keep_text(kt_keeper *keeper, const char *text)
{
    return text ? kt_keep_bytes(keeper, text, strlen(text)) : NULL;
}

/* A list has room up to the next power of two. */
const void *kt_keep_item(kt_keeper *keeper, const void *list, size_t *count, const void *item)
{
    const void **items = (const void **)list;
    if (item && (*count & (*count - 1)) == 0) {
        items = kt_arena_allocate(&keeper->arena, KT_MAX(2 * *count, 1) * sizeof item);
        if (items && *count)
            memcpy(items, list, *count * sizeof item);
    }
    if (!item || !items) {
        keeper->has_failed = true;
        return list;
    }
    items[(*count)++] = item;
    return items;
}

kt_bench_result *kt_keep_result(kt_keeper *keeper, const kt_bench_result *result)
{
    kt_bench_result *copy = result ? kt_keep_bytes(keeper, result, sizeof *result) : NULL;
    if (!copy)
        return NULL;
    copy->device = kt_keep_text(keeper, result->device);
    copy->api = kt_keep_text(keeper, result->api);
    copy->check_count = copy->warning_count = 0;
    copy->checks = NULL;
    copy->warnings = NULL;
    for (size_t i = 0; i < result->check_count; i++) {
        kt_bench_check check = *result->checks[i];
        check.name = kt_keep_text(keeper, check.name);
        copy->checks =
            kt_keep_item(keeper, copy->checks, &copy->check_count, kt_keep_bytes(keeper, &check, sizeof check));
    }
    for (size_t i = 0; i < result->warning_count; i++)
        copy->warnings =
            kt_keep_item(keeper, copy->warnings, &copy->warning_count, kt_keep_text(keeper, result->warnings[i]));
    return copy;
}
