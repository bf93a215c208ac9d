#include "analysis/model/origins.h"

#include "analysis/model/libraries.h"
#include "base/map.h"

/* The user's line is the innermost frame of the highest rank. */
typedef enum rank {
    LIBRARY,
    NATIVE_FUNCTION, /* with no line */
    NATIVE_LINE,
    PYTHON_STRING, /* of `python -c`, but also of code that a library generates */
    PYTHON_LINE,
} rank;

typedef struct frame_facts {
    uint32_t line;
    uint8_t rank;
    bool runs_backward, is_kernel_stub, hides_callees;
} frame_facts;

typedef struct finder {
    const kt_tables *tables;
    frame_facts *frames;
    kt_origin *origins;
} finder;

static rank rank_of(const kt_stack_frame *frame)
{
    if (!kt_is_users_frame(frame))
        return LIBRARY;
    if (!frame->binary[0])
        return strcmp(frame->file, "<string>") ? PYTHON_LINE : PYTHON_STRING;
    return frame->file[0] && frame->line ? NATIVE_LINE : NATIVE_FUNCTION;
}

/* Frames of one line may differ in their class or address. */
static uint64_t key_of_line(const kt_stored_frame *frame)
{
    uint64_t file = frame->file ? frame->file : frame->binary;
    return kt_hash_mix(kt_hash_mix(0, file << 32 | frame->function), frame->line);
}

static bool describe_frames(const finder *finder, const kt_allocator *allocator)
{
    kt_map firsts = {.allocator = allocator};
    bool is_good = true;
    for (uint32_t number = 1; is_good && number < kt_interner_count(&finder->tables->frames); number++) {
        kt_stack_frame frame = kt_stack_frame_at(finder->tables, number);
        uint64_t key = key_of_line(kt_stored_frame_at(finder->tables, number));
        uint32_t first = (uint32_t)kt_map_get(&firsts, key);
        is_good = first || kt_map_put(&firsts, key, number);
        finder->frames[number] = (frame_facts){
            .line = first ? first : number,
            .rank = (uint8_t)rank_of(&frame),
            .runs_backward = strstr(frame.file, "torch/autograd/") &&
                             (strstr(frame.function, "backward") || !strcmp(frame.function, "grad")),
            .hides_callees = kt_hides_callees(&frame),
            .is_kernel_stub = strstr(frame.function, "__device_stub_") != NULL,
        };
    }
    kt_map_free(&firsts);
    return is_good;
}

/* Python gives a comprehension, a generator expression or a lambda a frame of its own, named as "<genexpr>". */
static bool is_part_of_line(const kt_tables *tables, uint32_t frame, uint32_t line)
{
    if (!line)
        return false;
    const kt_stored_frame *inner = kt_stored_frame_at(tables, frame);
    const kt_stored_frame *outer = kt_stored_frame_at(tables, line);
    return inner->file == outer->file && inner->line == outer->line && !inner->binary &&
           kt_string(tables, inner->function)[0] == '<';
}

static kt_origin origin_of(const finder *finder, uint32_t stack)
{
    kt_stack_node node = kt_stack_node_at(finder->tables, stack);
    const frame_facts *own = &finder->frames[node.frame];
    kt_origin origin = finder->origins[node.parent];
    rank held = origin.source ? finder->frames[kt_stack_node_at(finder->tables, origin.source).frame].rank : LIBRARY;
    if (own->is_kernel_stub && origin.source && origin.source == node.parent && held < PYTHON_STRING) {
        /* nvcc calls it from a function with the kernel's name and line. The launch is in the caller of that. */
        kt_origin caller = finder->origins[kt_stack_node_at(finder->tables, node.parent).parent];
        origin = caller.source ? caller : origin;
    } else if (own->rank != LIBRARY && own->rank >= held && !origin.hides_callees) {
        uint32_t line = is_part_of_line(finder->tables, node.frame, origin.line) ? origin.line : own->line;
        origin = (kt_origin){stack, line, origin.module, .is_backward = false};
    }
    origin.hides_callees |= own->hides_callees;
    origin.is_backward |= own->runs_backward;
    origin.module = kt_stored_frame_at(finder->tables, node.frame)->module_class ? stack : origin.module;
    return origin;
}

kt_origin *kt_find_origins(const kt_allocator *allocator, const kt_tables *tables)
{
    size_t count = kt_interner_count(&tables->stacks);
    finder finder = {tables, kt_allocate(allocator, kt_interner_count(&tables->frames), sizeof(frame_facts)),
                     kt_allocate(allocator, count, sizeof(kt_origin))};
    bool is_good = finder.frames && finder.origins && describe_frames(&finder, allocator);
    for (uint32_t stack = 1; is_good && stack < count; stack++)
        finder.origins[stack] = origin_of(&finder, stack);
    kt_free(allocator, finder.frames);
    if (is_good)
        return finder.origins;
    kt_free(allocator, finder.origins);
    return NULL;
}

kt_line kt_line_of(const kt_tables *tables, uint32_t frame)
{
    if (!frame)
        return (kt_line){0};
    const kt_stored_frame *stored = kt_stored_frame_at(tables, frame);
    uint32_t file = stored->file ? stored->file : stored->binary;
    return (kt_line){file ? kt_string(tables, file) : NULL,
                     stored->function ? kt_string(tables, stored->function) : NULL, stored->offset,
                     .line = stored->line};
}

void kt_put_line(kt_buffer *out, const kt_line *line, size_t folder_count)
{
    const char *file = line->file ? line->file : "?";
    const char *start = file + strlen(file);
    while (start > file && (start[-1] != '/' || folder_count--))
        start--;
    kt_put(out, start);
    if (line->line)
        kt_print(out, ":%u", line->line);
}

void kt_put_frame(kt_buffer *out, const kt_tables *tables, uint32_t frame, size_t folder_count)
{
    kt_line line = kt_line_of(tables, frame);
    const char *module_class = kt_string(tables, kt_stored_frame_at(tables, frame)->module_class);
    if (!line.function) {
        kt_put_line(out, &line, folder_count);
        return;
    }
    kt_print(out, "%s%s%s", module_class, *module_class ? "." : "", line.function);
    if (!line.file)
        return;
    kt_put(out, " (");
    kt_put_line(out, &line, folder_count);
    kt_put_char(out, ')');
}

const char *kt_module_of(const kt_tables *tables, const kt_origin *origin)
{
    if (!origin->module)
        return NULL;
    return kt_string(tables, kt_stored_frame_at(tables, kt_stack_node_at(tables, origin->module).frame)->module_class);
}
