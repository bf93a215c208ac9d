#include "analysis/draft.h"

#include "base/os/format.h"

#include <string.h>

static void *or_escape(kt_draft *draft, void *memory)
{
    if (!memory)
        longjmp(draft->workspace.escape, 1);
    return memory;
}

void *kt_scratch(kt_draft *draft, size_t count, size_t size)
{
    return or_escape(draft, kt_allocate(draft->scratch, KT_MAX(count, 1), size));
}

void *kt_keep(kt_draft *draft, size_t count, size_t size)
{
    return or_escape(draft, kt_arena_allocate(&draft->analysis->arena, count * size));
}

void *kt_keep_copy(kt_draft *draft, const void *items, size_t count, size_t size)
{
    return count ? memcpy(kt_keep(draft, count, size), items, count * size) : NULL;
}

const char *kt_say(kt_draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = kt_vformat(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = kt_keep(draft, size, 1);
    va_start(arguments, format);
    kt_vformat(text, size, format, arguments);
    va_end(arguments);
    return text;
}

int64_t kt_median(kt_durations *times)
{
    return times->count ? kt_percentile(times->items, times->count, 50) : 0;
}

bool kt_is_key_used(const kt_draft *draft, kt_key key)
{
    for (uint32_t detail = 1; detail < kt_interner_count(&draft->tables->details); detail++) {
        kt_attributes attributes = kt_detail(draft->tables, detail);
        KT_EACH(attribute, &attributes)
            if (attribute->key == key)
                return true;
    }
    return false;
}
