/* The strings and attribute sets that events refer to by number. Number 0 is the empty one of each. */
#ifndef KT_TRACE_TABLES_H
#define KT_TRACE_TABLES_H

#include "base/interner.h"
#include "trace/keys.h"

#include <string.h>

#define KT_TEXT_LIMIT ((size_t)64 << 10) /* longer text is cut */
#define KT_FIELD_LIMIT 64                /* later fields are left out */

/* The numbers are stored in trace files. */
typedef enum kt_value_type {
    KT_INTEGER = 0,
    KT_REAL = 1,
    KT_TEXT = 2,
} kt_value_type;

/* An attribute on its way in. */
typedef struct kt_field {
    kt_key key;
    kt_value_type type;
    union {
        int64_t integer;
        double real;
        const char *text; /* a field with null text is left out */
    };
    const char *custom;
} kt_field;

#define KT_INTEGER_FIELD(name, value) \
    ((kt_field){.key = KT_KEY_##name, .type = KT_INTEGER, .integer = (int64_t)(value)})
#define KT_REAL_FIELD(name, value) ((kt_field){.key = KT_KEY_##name, .type = KT_REAL, .real = (value)})
#define KT_TEXT_FIELD(name, value) ((kt_field){.key = KT_KEY_##name, .type = KT_TEXT, .text = (value)})

typedef struct kt_fields {
    const kt_field *items;
    size_t count;
} kt_fields;

#define KT_FIELDS(...) ((kt_fields){(const kt_field[]){__VA_ARGS__}, KT_COUNT(((const kt_field[]){__VA_ARGS__}))})

/* An attribute as it is kept. */
typedef struct kt_attribute {
    uint32_t key; /* a string; a kt_key is the number of its own text */
    kt_value_type type;
    union {
        int64_t integer; /* for text, its string */
        double real;
    };
} kt_attribute;

typedef struct kt_attributes {
    const kt_attribute *items;
    size_t count;
} kt_attributes;

typedef struct kt_tables {
    kt_interner strings, details;
    kt_interner frames, stacks; /* see stacks.h */
} kt_tables;

/* Empties the tables, or readies zeroed ones. False when memory runs out. */
bool kt_tables_reset(kt_tables *tables);
void kt_tables_free(kt_tables *tables);

/* These give KT_NONE when memory runs out. Null text is "". */
uint32_t kt_add_string(kt_tables *tables, const char *text);
uint32_t kt_add_detail(kt_tables *tables, kt_fields fields);

/* The detail with these fields too; they replace attributes that have the same key. */
uint32_t kt_extend_detail(kt_tables *tables, uint32_t detail, kt_fields fields);

/* The detail with this stack in place of its own. */
uint32_t kt_with_stack(kt_tables *tables, uint32_t detail, uint32_t stack);

/* 0 if it has none. A stack follows the attributes, and is too short to be taken for one. */
static inline uint32_t kt_detail_stack(const kt_tables *tables, uint32_t detail)
{
    kt_interned set = kt_interner_get(&tables->details, detail);
    uint32_t stack = 0;
    if (set.size % sizeof(kt_attribute))
        memcpy(&stack, set.bytes + set.size - sizeof stack, sizeof stack);
    return stack;
}

/* Valid until the tables are reset. */
static inline const char *kt_string(const kt_tables *tables, uint32_t string)
{
    return kt_interner_get(&tables->strings, string).bytes;
}

kt_attributes kt_detail(const kt_tables *tables, uint32_t detail);

/* With its key as `custom` text, ready to go into other tables. */
kt_field kt_attribute_field(const kt_tables *tables, const kt_attribute *attribute);

/* KT_ABSENT, NaN and null where the detail lacks the key or holds another type. Integers serve as reals. */
int64_t kt_detail_integer(const kt_tables *tables, uint32_t detail, kt_key key);
double kt_detail_real(const kt_tables *tables, uint32_t detail, kt_key key);
const char *kt_detail_text(const kt_tables *tables, uint32_t detail, kt_key key);

#endif
