/* The text of KT_KEY_SHADERS. */
#ifndef KT_INJECT_SHADER_LIST_H
#define KT_INJECT_SHADER_LIST_H

#include "trace/keys.h"

#include <kerntime/kerntime.h>
#include <string.h>

/* Of one pass. Any more are "(others)". */
#define KT_SHADER_LIST_LIMIT 32

/* All zeros is an empty one. */
typedef struct kt_shader_list {
    size_t size;
    bool is_full;
    char text[KT_LABEL_LIMIT];
} kt_shader_list;

static inline void kt_shader_list_put(kt_shader_list *list, const char *name)
{
    if (list->size)
        list->text[list->size++] = KT_PATH_SEPARATOR;
    memcpy(list->text + list->size, name, strlen(name) + 1);
    list->size += strlen(name);
}

/* A null name is left out. */
static inline void kt_shader_list_add(kt_shader_list *list, const char *name)
{
    if (name && list->size + strlen(name) + sizeof "..(others)" > sizeof list->text)
        list->is_full = true;
    else if (name)
        kt_shader_list_put(list, name);
}

/* Null if it is empty. */
static inline const char *kt_shader_list_end(kt_shader_list *list, bool has_others)
{
    if (has_others || list->is_full)
        kt_shader_list_put(list, "(others)");
    return list->size ? list->text : NULL;
}

#endif
