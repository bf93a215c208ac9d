/* The compiled programs that a profile carries, whose instructions say which line of Python each came from.
 * The messages are those of xla/service/hlo.proto and xla/xla_data.proto. */
#include "import/xplane/xplane.h"

enum {
    PROTO_MODULE = 1
};
enum {
    MODULE_COMPUTATIONS = 3,
    MODULE_FRAME_INDEX = 17
};
enum {
    COMPUTATION_INSTRUCTIONS = 2
};
enum {
    INSTRUCTION_NAME = 1,
    INSTRUCTION_METADATA = 7
};
enum {
    METADATA_OP_NAME = 2,
    METADATA_FILE,
    METADATA_LINE,
    METADATA_FRAME = 15
};
enum {
    INDEX_FILES = 1,
    INDEX_FUNCTIONS,
    INDEX_LOCATIONS,
    INDEX_FRAMES,
    INDEX_LISTS
};
enum {
    LOCATION_FILE = 1,
    LOCATION_FUNCTION,
    LOCATION_LINE
};
enum {
    FRAME_LOCATION = 1,
    FRAME_PARENT
};

#define NAME_SIZE 512

/* The lists of a StackFrameIndexProto, whose entries are numbered from 1. Each refers only to what is before it. */
typedef struct frame_index {
    KT_ARRAY(kt_bytes) files, functions;
    KT_ARRAY(uint32_t) frames, stacks;
} frame_index;

#define ENTRY(list, number, absent) ((number)-1 < (list).count ? (list).items[(number)-1] : (absent))

static uint32_t add_frame(kt_xplane *xplane, kt_bytes file, kt_bytes function, uint64_t line)
{
    char file_text[KT_PATH_SIZE];
    char function_text[NAME_SIZE];
    kt_stack_frame frame = {kt_text_of(function, function_text, sizeof function_text),
                            kt_text_of(file, file_text, sizeof file_text), .line = (uint32_t)line};
    return file.size ? kt_intake_frame(&xplane->intake, frame) : 0;
}

static bool take_entry(kt_xplane *xplane, frame_index *index, const kt_message *entry)
{
    if (entry->field == INDEX_FILES)
        return kt_array_push(&index->files, entry->bytes);
    if (entry->field == INDEX_FUNCTIONS)
        return kt_array_push(&index->functions, entry->bytes);
    kt_field_value parts[LOCATION_LINE + 1];
    kt_read_fields(entry->bytes, &xplane->is_damaged, parts, KT_COUNT(parts));
    if (entry->field == INDEX_LOCATIONS) {
        uint32_t frame = add_frame(xplane, ENTRY(index->files, parts[LOCATION_FILE].number, (kt_bytes){0}),
                                   ENTRY(index->functions, parts[LOCATION_FUNCTION].number, (kt_bytes){0}),
                                   parts[LOCATION_LINE].number);
        return kt_array_push(&index->frames, frame);
    }
    uint32_t stack = kt_intake_stack(&xplane->intake, ENTRY(index->stacks, parts[FRAME_PARENT].number, 0),
                                     ENTRY(index->frames, parts[FRAME_LOCATION].number, 0));
    return kt_array_push(&index->stacks, stack);
}

/* A kernel has the name of its instruction, but for the characters that a symbol cannot have. */
static uint64_t key_of(int64_t program, kt_bytes name)
{
    char text[NAME_SIZE];
    kt_text_of(name, text, sizeof text);
    char *descriptor = strstr(text, ".kd");
    if (descriptor)
        *descriptor = '\0';
    for (char *at = text; (at = strpbrk(at, ".-"));)
        *at = '_';
    return kt_hash_mix(kt_hash_text(text), (uint64_t)program);
}

static void add_instruction(kt_xplane *xplane, const frame_index *index, int64_t program, kt_bytes bytes)
{
    kt_field_value instruction[INSTRUCTION_METADATA + 1];
    kt_field_value metadata[METADATA_FRAME + 1];
    kt_read_fields(bytes, &xplane->is_damaged, instruction, KT_COUNT(instruction));
    kt_read_fields(instruction[INSTRUCTION_METADATA].bytes, &xplane->is_damaged, metadata, KT_COUNT(metadata));
    kt_instruction origin = {ENTRY(index->stacks, metadata[METADATA_FRAME].number, 0),
                             kt_xplane_string(xplane, metadata[METADATA_OP_NAME].bytes)};
    if (!origin.stack) {
        uint32_t frame =
            add_frame(xplane, metadata[METADATA_FILE].bytes, (kt_bytes){0}, metadata[METADATA_LINE].number);
        origin.stack = kt_intake_stack(&xplane->intake, 0, frame);
    }
    uint64_t key = key_of(program, instruction[INSTRUCTION_NAME].bytes);
    kt_intake_keep(&xplane->intake, kt_array_push(&xplane->origins, origin) &&
                                        kt_map_put(&xplane->instructions, key, xplane->origins.count));
}

static void read_program(kt_xplane *xplane, int64_t program, kt_bytes bytes)
{
    bool *is_damaged = &xplane->is_damaged;
    kt_field_value proto[PROTO_MODULE + 1];
    kt_field_value module[MODULE_FRAME_INDEX + 1];
    kt_read_fields(bytes, is_damaged, proto, KT_COUNT(proto));
    kt_read_fields(proto[PROTO_MODULE].bytes, is_damaged, module, KT_COUNT(module));
    frame_index index = {0};
    for (kt_message entry = kt_message_in(module[MODULE_FRAME_INDEX].bytes, is_damaged); kt_next_field(&entry);)
        if (entry.field < INDEX_LISTS)
            kt_intake_keep(&xplane->intake, take_entry(xplane, &index, &entry));
    for (kt_message part = kt_message_in(proto[PROTO_MODULE].bytes, is_damaged); kt_next_field(&part);) {
        if (part.field != MODULE_COMPUTATIONS)
            continue;
        for (kt_message computation = kt_message_in(part.bytes, is_damaged); kt_next_field(&computation);)
            if (computation.field == COMPUTATION_INSTRUCTIONS)
                add_instruction(xplane, &index, program, computation.bytes);
    }
    kt_array_free(&index.files);
    kt_array_free(&index.functions);
    kt_array_free(&index.frames);
    kt_array_free(&index.stacks);
}

/* Each program is a type of event. It states its id, or else has it as the type's. */
void kt_read_programs(kt_xplane *xplane, const kt_plane *plane)
{
    size_t bytes_left = plane->bytes.size; /* types could all refer to one long text */
    for (size_t i = 0; i < plane->event_places.capacity; i++) {
        kt_map_entry entry = plane->event_places.entries[i];
        if (!entry.value)
            continue;
        kt_stats stats = {0};
        kt_take_stats_of_type(xplane, plane, &plane->event_types.items[entry.value - 1], &stats);
        int64_t stated = kt_stat_integer(&stats, KT_STAT_PROGRAM);
        kt_bytes proto = kt_stat_bytes(&stats, KT_STAT_HLO_PROTO);
        if (proto.size > bytes_left)
            return;
        bytes_left -= proto.size;
        read_program(xplane, stated == KT_ABSENT ? (int64_t)entry.key : stated, proto);
    }
}

kt_instruction kt_find_instruction(const kt_xplane *xplane, int64_t program, kt_bytes name)
{
    uint64_t place = xplane->instructions.count ? kt_map_get(&xplane->instructions, key_of(program, name)) : 0;
    return place ? xplane->origins.items[place - 1] : (kt_instruction){0};
}
