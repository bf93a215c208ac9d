#include "inject/vulkan/spirv.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

/* From the SPIR-V specification, "Binary Form". */
enum {
    MAGIC = 0x07230203,
    HEADER_WORDS = 5,
    OP_SOURCE = 3,
    OP_NAME = 5,
    OP_STRING = 7,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CONSTANT = 43,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_FUNCTION = 54,
    OP_FUNCTION_END = 56,
    OP_DECORATE = 71,
    OP_EXECUTION_MODE_ID = 331,
    MODEL_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_LOCAL_SIZE_ID = 38,
    DECORATION_SPEC_ID = 1,
    DECORATION_BLOCK = 2,
    DECORATION_BUFFER_BLOCK = 3,
    DECORATION_BUILT_IN = 11,
    DECORATION_DESCRIPTOR_SET = 34,
    BUILT_IN_WORKGROUP_SIZE = 25,
};

typedef struct declared {
    uint32_t function;
    const uint32_t *sizes, *size_ids; /* three words of the module, or null */
} declared;

typedef struct reader {
    kt_spirv_entries *entries;
    declared declarations[KT_SPIRV_ENTRY_LIMIT];
    kt_map values, specialisations; /* by id, each plus 1 */
    uint32_t built_in;              /* the id of a constant that overrides every entry point's size */
    const uint32_t *built_in_ids;
    bool is_short_of_memory;
} reader;

static void read_entry_point(reader *own, const uint32_t *operands, size_t count)
{
    const char *name = (const char *)(operands + 2);
    if (operands[0] != MODEL_COMPUTE || own->entries->count == KT_SPIRV_ENTRY_LIMIT ||
        !memchr(name, 0, (count - 2) * sizeof *operands))
        return;
    if (kt_array_push(own->entries, (kt_spirv_entry){.name_hash = kt_hash_text(name)}))
        own->declarations[own->entries->count - 1].function = operands[1];
}

static void read_mode(reader *own, const uint32_t *operands)
{
    if (operands[1] != MODE_LOCAL_SIZE && operands[1] != MODE_LOCAL_SIZE_ID)
        return;
    for (declared *at = own->declarations; at != own->declarations + own->entries->count; at++)
        if (at->function == operands[0])
            *(operands[1] == MODE_LOCAL_SIZE ? &at->sizes : &at->size_ids) = operands + 2;
}

static void remember(reader *own, kt_map *map, uint32_t id, uint32_t value)
{
    own->is_short_of_memory |= !kt_map_put(map, id, (uint64_t)value + 1);
}

/* Decorations come before constants, so one pass serves. All that we read has three operands or more. */
static void read_instruction(reader *own, uint32_t opcode, const uint32_t *operands, size_t count)
{
    switch (count < 3 ? 0 : opcode) {
    case OP_ENTRY_POINT:
        read_entry_point(own, operands, count);
        break;
    case OP_EXECUTION_MODE:
    case OP_EXECUTION_MODE_ID:
        if (count == 5)
            read_mode(own, operands);
        break;
    case OP_DECORATE:
        if (operands[1] == DECORATION_SPEC_ID)
            remember(own, &own->specialisations, operands[0], operands[2]);
        if (operands[1] == DECORATION_BUILT_IN && operands[2] == BUILT_IN_WORKGROUP_SIZE)
            own->built_in = operands[0];
        break;
    case OP_CONSTANT:
    case OP_SPEC_CONSTANT:
        remember(own, &own->values, operands[1], operands[2]);
        break;
    case OP_CONSTANT_COMPOSITE:
    case OP_SPEC_CONSTANT_COMPOSITE:
        if (count == 5 && own->built_in && operands[1] == own->built_in)
            own->built_in_ids = operands + 2;
        break;
    default:
        break;
    }
}

static kt_spirv_dimension dimension_of(const reader *own, const declared *entry, size_t axis)
{
    const uint32_t *ids = own->built_in ? own->built_in_ids : entry->size_ids;
    if (!ids)
        return (kt_spirv_dimension){.size = entry->sizes && !own->built_in ? entry->sizes[axis] : 0};
    if (own->is_short_of_memory)
        return (kt_spirv_dimension){0};
    uint64_t value = kt_map_get(&own->values, ids[axis]);
    uint64_t specialisation = kt_map_get(&own->specialisations, ids[axis]);
    return (kt_spirv_dimension){value ? (uint32_t)(value - 1) : 0, specialisation != 0, (uint32_t)(specialisation - 1)};
}

void kt_spirv_read(const uint32_t *words, size_t word_count, kt_spirv_entries *entries)
{
    if (word_count < HEADER_WORDS || words[0] != MAGIC)
        return;
    reader own = {.entries = entries};
    for (size_t at = HEADER_WORDS, length; at < word_count; at += length) {
        uint32_t opcode = words[at] & 0xffff;
        length = words[at] >> 16;
        if (!length || length > word_count - at || opcode == OP_FUNCTION)
            break;
        read_instruction(&own, opcode, words + at + 1, length - 1);
    }
    for (size_t i = 0; i < entries->count; i++)
        for (size_t axis = 0; axis < 3; axis++)
            entries->items[i].dimensions[axis] = dimension_of(&own, &own.declarations[i], axis);
    kt_map_free(&own.values);
    kt_map_free(&own.specialisations);
}

/* Hints */

typedef struct namer {
    const uint32_t *words;
    kt_map texts; /* from an id to the word at which its name or string starts */
    const char *file, *function, *resource;
    const char *open_function;
    size_t open_start, longest;
} namer;

static const char *text_of(const namer *own, uint32_t id)
{
    uint64_t at = kt_map_get(&own->texts, id);
    return at ? (const char *)(own->words + at) : NULL;
}

/* Compilers that were given no file say "<stdin>", "wgsl" and the like. */
static const char *file_name_of(const char *path)
{
    const char *name = path;
    for (; path && *path; path++)
        name = *path == '/' || *path == '\\' ? path + 1 : name;
    return name && strchr(name, '.') ? name : NULL;
}

static bool says_nothing(const char *name)
{
    return !name || !*name || *name == '_' || *name == '@' || !strncmp(name, "gl_", 3) || strstr(name, "main");
}

static void read_names(namer *own, uint32_t opcode, size_t at, size_t count)
{
    const uint32_t *operands = own->words + at + 1;
    if ((opcode == OP_NAME || opcode == OP_STRING) && count > 1 &&
        memchr(operands + 1, 0, (count - 1) * sizeof *operands)) {
        kt_map_put(&own->texts, operands[0], at + 2);
    } else if (opcode == OP_SOURCE && count > 2 && !own->file) {
        own->file = file_name_of(text_of(own, operands[2]));
    } else if (opcode == OP_DECORATE && count > 1 && says_nothing(own->resource) &&
               (operands[1] == DECORATION_DESCRIPTOR_SET || operands[1] == DECORATION_BLOCK ||
                operands[1] == DECORATION_BUFFER_BLOCK)) {
        own->resource = text_of(own, operands[0]);
    } else if (opcode == OP_FUNCTION && count > 1) {
        own->open_function = text_of(own, operands[1]);
        own->open_start = at;
    } else if (opcode == OP_FUNCTION_END && !says_nothing(own->open_function) && at - own->open_start > own->longest) {
        own->function = own->open_function;
        own->longest = at - own->open_start;
    }
}

void kt_spirv_hint(const uint32_t *words, size_t word_count, char hint[KT_SPIRV_HINT_SIZE])
{
    namer own = {.words = words};
    for (size_t at = HEADER_WORDS, length; at < word_count && words[0] == MAGIC && !own.file; at += length) {
        length = words[at] >> 16;
        if (!length || length > word_count - at)
            break;
        read_names(&own, words[at] & 0xffff, at, length - 1);
    }
    kt_map_free(&own.texts);
    const char *best = own.file                     ? own.file
                       : own.function               ? own.function
                       : says_nothing(own.resource) ? ""
                                                    : own.resource;
    size_t size = KT_MIN(kt_utf8_prefix(best, KT_SPIRV_HINT_SIZE - 1), strcspn(best, "(")); /* glslang adds the types */
    memcpy(hint, best, size);
    hint[size] = '\0';
}
