#include "trace/tables.h"

#include "base/text.h"

#include <math.h>

_Static_assert(sizeof(kt_attribute) == 16, "details are interned as bytes, so attributes must have no padding");

bool kt_tables_reset(kt_tables *tables)
{
#define KEY_TEXT(symbol, text) text,
    static const char *const keys[KT_KEY_COUNT] = {"", KT_KEYS(KEY_TEXT)};
    kt_interner_clear(&tables->strings);
    kt_interner_clear(&tables->details);
    kt_interner_clear(&tables->frames);
    kt_interner_clear(&tables->stacks);
    for (uint32_t key = 0; key < KT_KEY_COUNT; key++)
        if (kt_add_string(tables, keys[key]) != key)
            return false;
    return true;
}

void kt_tables_free(kt_tables *tables)
{
    kt_interner_free(&tables->strings);
    kt_interner_free(&tables->details);
    kt_interner_free(&tables->frames);
    kt_interner_free(&tables->stacks);
}

uint32_t kt_add_string(kt_tables *tables, const char *text)
{
    return text ? kt_intern(&tables->strings, text, kt_utf8_prefix(text, KT_TEXT_LIMIT)) : 0;
}

uint32_t kt_add_detail(kt_tables *tables, kt_fields fields)
{
    return kt_extend_detail(tables, 0, fields);
}

/* The set has room for one more than its count. */
static uint32_t intern_detail(kt_tables *tables, kt_attribute *set, size_t count, uint32_t stack)
{
    memcpy(set + count, &stack, sizeof stack);
    return kt_intern(&tables->details, set, count * sizeof *set + (stack ? sizeof stack : 0));
}

uint32_t kt_with_stack(kt_tables *tables, uint32_t detail, uint32_t stack)
{
    if (detail == KT_NONE || stack == KT_NONE)
        return KT_NONE;
    if (stack == kt_detail_stack(tables, detail))
        return detail;
    kt_attribute set[KT_FIELD_LIMIT + 1];
    size_t count = 0;
    kt_attributes kept = kt_detail(tables, detail);
    KT_EACH(attribute, &kept)
        set[count++] = *attribute;
    return intern_detail(tables, set, count, stack);
}

uint32_t kt_extend_detail(kt_tables *tables, uint32_t detail, kt_fields fields)
{
    if (!fields.count)
        return detail;
    kt_attribute set[KT_FIELD_LIMIT + 1];
    size_t count = 0;
    kt_attributes kept = kt_detail(tables, detail);
    KT_EACH(attribute, &kept)
        set[count++] = *attribute;
    KT_EACH(field, &fields) {
        if (field->type == KT_TEXT && !field->text)
            continue;
        kt_attribute added = {
            .key = field->key ? field->key : kt_add_string(tables, field->custom),
            .type = field->type,
            .integer = field->type == KT_TEXT ? kt_add_string(tables, field->text) : field->integer,
        };
        if (added.key == KT_NONE || (added.type == KT_TEXT && added.integer == KT_NONE))
            return KT_NONE;
        size_t place = 0;
        while (place < count && set[place].key != added.key)
            place++;
        if (place < KT_FIELD_LIMIT) {
            set[place] = added;
            count += place == count;
        }
    }
    return intern_detail(tables, set, count, kt_detail_stack(tables, detail));
}

kt_attributes kt_detail(const kt_tables *tables, uint32_t detail)
{
    if (!detail)
        return (kt_attributes){0};
    kt_interned set = kt_interner_get(&tables->details, detail);
    return (kt_attributes){(const void *)set.bytes, set.size / sizeof(kt_attribute)};
}

kt_field kt_attribute_field(const kt_tables *tables, const kt_attribute *attribute)
{
    kt_field field = {.custom = kt_string(tables, attribute->key), .type = attribute->type};
    if (attribute->type == KT_TEXT)
        field.text = kt_string(tables, (uint32_t)attribute->integer);
    else
        field.integer = attribute->integer;
    return field;
}

static const kt_attribute *find(const kt_tables *tables, uint32_t detail, kt_key key)
{
    kt_attributes set = kt_detail(tables, detail);
    KT_EACH(attribute, &set)
        if (attribute->key == key)
            return attribute;
    return NULL;
}

int64_t kt_detail_integer(const kt_tables *tables, uint32_t detail, kt_key key)
{
    const kt_attribute *found = find(tables, detail, key);
    return found && found->type == KT_INTEGER ? found->integer : KT_ABSENT;
}

double kt_detail_real(const kt_tables *tables, uint32_t detail, kt_key key)
{
    const kt_attribute *found = find(tables, detail, key);
    if (!found || found->type == KT_TEXT)
        return NAN;
    return found->type == KT_REAL ? found->real : (double)found->integer;
}

const char *kt_detail_text(const kt_tables *tables, uint32_t detail, kt_key key)
{
    const kt_attribute *found = find(tables, detail, key);
    return found && found->type == KT_TEXT ? kt_string(tables, (uint32_t)found->integer) : NULL;
}
