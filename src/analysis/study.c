#include "analysis/study.h"

#include "base/os/format.h"

#include <string.h>

static void *or_escape(kt_study *study, void *memory)
{
    if (!memory)
        longjmp(study->workspace.escape, 1);
    return memory;
}

void *kt_scratch(kt_study *study, size_t count, size_t size)
{
    return or_escape(study, kt_allocate(study->scratch, KT_MAX(count, 1), size));
}

void *kt_keep(kt_study *study, size_t count, size_t size)
{
    return or_escape(study, kt_arena_allocate(&study->analysis->arena, count * size));
}

void *kt_keep_copy(kt_study *study, const void *items, size_t count, size_t size)
{
    return count ? memcpy(kt_keep(study, count, size), items, count * size) : NULL;
}

const char *kt_say(kt_study *study, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = kt_vformat(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = kt_keep(study, size, 1);
    va_start(arguments, format);
    kt_vformat(text, size, format, arguments);
    va_end(arguments);
    return text;
}

int64_t kt_median(kt_durations *times)
{
    return times->count ? kt_percentile(times->items, times->count, 50) : 0;
}
