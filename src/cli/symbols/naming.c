#include "cli/symbols/naming.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "cli/symbols/runtime_frames.h"
#include "cli/symbols/symbols.h"
#include "trace/encoder.h"

#include <libiberty/demangle.h>
#include <stdlib.h>

/* What chunks define is forgotten at this size, since a long recording may have new names without end. */
#define TABLE_BYTES ((size_t)64 << 20)

/* The places in cli_namer.frames of those that a frame becomes, outermost first. */
typedef struct named_frame {
    size_t first, end;
} named_frame;

typedef struct named_stack {
    uint32_t stack;
    bool is_in_runtime; /* so that what it calls is left out */
} named_stack;

struct cli_namer {
    kt_decoder decoder;
    kt_encoder *encoder;
    kt_buffer chunk;
    const char *root, *home;

    kt_interner binary_keys;
    KT_ARRAY(cli_symbols *) binaries; /* by their key's number less 1; null for one that cannot be read */
    cli_places places;

    kt_trace *trace; /* has the stacks of all the chunks so far, as they came and as they are named */
    KT_ARRAY(uint32_t) frames;
    KT_ARRAY(named_frame) named_frames; /* by a frame's number; empty until it is named */
    KT_ARRAY(named_stack) named_stacks; /* by a stack's number; 0 until it is named */
    KT_ARRAY(uint32_t) callees;
};

kt_status cli_namer_create(const char *root, const char *home, cli_namer **namer)
{
    if (!(*namer = KT_NEW(NULL, cli_namer)))
        return kt_fail_memory();
    (*namer)->root = root ? root : "";
    (*namer)->home = home ? home : kt_environment("HOME");
    return kt_encoder_create(NULL, &(*namer)->encoder);
}

void cli_namer_destroy(cli_namer *namer)
{
    if (!namer)
        return;
    KT_EACH(symbols, &namer->binaries)
        cli_symbols_close(*symbols);
    kt_decoder_free(&namer->decoder);
    kt_encoder_destroy(namer->encoder);
    kt_buffer_free(&namer->chunk);
    kt_interner_free(&namer->binary_keys);
    kt_array_free(&namer->binaries);
    kt_array_free(&namer->places);
    kt_trace_destroy(namer->trace);
    kt_array_free(&namer->frames);
    kt_array_free(&namer->named_frames);
    kt_array_free(&namer->named_stacks);
    kt_array_free(&namer->callees);
    kt_free(NULL, namer);
}

/* Frames */

static cli_symbols *symbols_of(cli_namer *namer, const kt_stack_frame *frame)
{
    char key[KT_BUILD_ID_SIZE + KT_PATH_SIZE];
    kt_format(key, sizeof key, "%s %s", frame->build_id, frame->binary);
    uint32_t number = kt_array_reserve(&namer->binaries, namer->binaries.count + 1)
                          ? kt_intern(&namer->binary_keys, key, strlen(key))
                          : KT_NONE;
    if (number == KT_NONE)
        return NULL;
    if (number > namer->binaries.count) {
        char path[KT_PATH_SIZE];
        bool is_at_home = frame->binary[0] == '~' && namer->home;
        kt_format(path, sizeof path, "%s%s%s", namer->root, is_at_home ? namer->home : "", frame->binary + is_at_home);
        cli_symbols *symbols = cli_symbols_open(path, frame->build_id);
        if (!symbols && namer->root[0])
            symbols = cli_symbols_open(path + strlen(namer->root), frame->build_id);
        namer->binaries.items[namer->binaries.count++] = symbols;
    }
    return namer->binaries.items[number - 1];
}

/* One spelling for each file, where compilers give such as "build" and "../src/./main.c". */
static void join_path(const char *folder, const char *file, char path[KT_PATH_SIZE])
{
    char joined[KT_PATH_SIZE];
    bool is_relative = file[0] != '/' && folder && folder[0] == '/';
    kt_format(joined, sizeof joined, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", file);
    if (joined[0] != '/') {
        kt_format(path, KT_PATH_SIZE, "%s", joined);
        return;
    }
    size_t size = 0;
    char *rest;
    for (const char *part = strtok_r(joined, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (strcmp(part, "..") == 0)
            while (size && path[--size] != '/') {
            }
        else if (strcmp(part, ".") != 0)
            size += kt_format(path + size, KT_PATH_SIZE - size, "/%s", part);
    }
    path[size] = 0;
}

static bool add_place(cli_namer *namer, kt_stack_frame frame, const cli_place *place)
{
    char path[KT_PATH_SIZE];
    char shortened[KT_PATH_SIZE];
    if (place->file) {
        join_path(place->folder, place->file, path);
        frame.file = kt_without_home(path, namer->home, shortened);
        frame.line = place->line;
    }
    char *readable = place->function ? cplus_demangle(place->function, DMGL_AUTO) : NULL;
    frame.function = readable ? readable : place->function;
    uint32_t number = kt_add_stack_frame(&namer->trace->tables, &frame);
    free(readable);
    return number != KT_NONE && kt_array_push(&namer->frames, number);
}

/* Null when memory runs out. */
static const named_frame *name_frame(cli_namer *namer, uint32_t number)
{
    named_frame *named = &namer->named_frames.items[number];
    if (named->end)
        return named;
    size_t first = namer->frames.count;
    kt_stack_frame frame = kt_stack_frame_at(&namer->trace->tables, number);
    cli_symbols *symbols = frame.binary[0] && !frame.function[0] ? symbols_of(namer, &frame) : NULL;
    if (symbols ? !cli_look_up_offset(symbols, frame.offset, &namer->places) : !kt_array_push(&namer->frames, number))
        return NULL;
    for (size_t i = 0; symbols && i < namer->places.count; i++)
        if (!add_place(namer, frame, &namer->places.items[i]))
            return NULL;
    *named = (named_frame){first, namer->frames.count};
    return named;
}

/* Stacks */

static named_stack add_callee(cli_namer *namer, named_stack caller, uint32_t frame)
{
    if (caller.is_in_runtime)
        return caller;
    const named_frame *named = name_frame(namer, frame);
    if (!named)
        return (named_stack){.stack = KT_NONE};
    kt_tables *tables = &namer->trace->tables;
    uint32_t stack = caller.stack;
    for (size_t i = named->first; i < named->end && stack != KT_NONE; i++) {
        uint32_t site = cli_site_of_runtime_call(tables, stack, namer->frames.items[i]);
        if (site)
            return (named_stack){site, .is_in_runtime = true};
        stack = kt_add_stack(tables, stack, namer->frames.items[i]);
    }
    return (named_stack){.stack = stack};
}

static kt_status name_stack(cli_namer *namer, uint32_t *stack)
{
    const kt_tables *tables = &namer->trace->tables;
    named_stack *named = namer->named_stacks.items;
    namer->callees.count = 0;
    for (uint32_t at = *stack; at && !named[at].stack; at = kt_stack_node_at(tables, at).parent)
        if (!kt_array_push(&namer->callees, at))
            return kt_fail_memory();
    while (namer->callees.count) {
        uint32_t at = namer->callees.items[--namer->callees.count];
        kt_stack_node node = kt_stack_node_at(tables, at);
        named_stack result = add_callee(namer, named[node.parent], node.frame);
        if (result.stack == KT_NONE)
            return kt_fail_memory();
        named[at] = result;
    }
    *stack = named[*stack].stack;
    return KT_OK;
}

/* Chunks */

static kt_status make_room(cli_namer *namer)
{
    const kt_tables *tables = namer->trace ? &namer->trace->tables : NULL;
    if (tables && tables->strings.arena.bytes + tables->details.arena.bytes < TABLE_BYTES)
        return KT_OK;
    kt_trace_destroy(namer->trace);
    namer->trace = NULL;
    namer->frames.count = namer->named_frames.count = namer->named_stacks.count = 0;
    return kt_trace_create(NULL, &namer->trace);
}

/* KT_NOT_READY if there is nothing to name. */
static kt_status rewrite(cli_namer *namer, const kt_chunk *chunk)
{
    if (chunk->header.kind != KT_CHUNK_EVENTS || chunk->header.version > KT_FORMAT_VERSION)
        return KT_NOT_READY;
    KT_TRY(make_room(namer));
    const kt_tables *tables = &namer->trace->tables;
    const char *payload = chunk->bytes + KT_CHUNK_HEADER_SIZE;
    kt_chunk_stacks stacks;
    KT_TRY(kt_decode_stacks(&namer->decoder, &chunk->header, payload, namer->trace, &stacks));
    if (!kt_array_resize(&namer->named_frames, kt_interner_count(&tables->frames)) ||
        !kt_array_resize(&namer->named_stacks, kt_interner_count(&tables->stacks)))
        return kt_fail_memory();
    bool has_changed = false;
    KT_EACH(stack, &stacks) {
        uint32_t before = *stack;
        KT_TRY(name_stack(namer, stack));
        has_changed |= *stack != before;
    }
    if (!has_changed)
        return KT_NOT_READY;
    kt_buffer_clear(&namer->chunk);
    return kt_replace_stacks(namer->encoder, chunk->header, payload, tables, &stacks, &namer->chunk);
}

kt_chunk cli_name_chunk(cli_namer *namer, const kt_chunk *chunk)
{
    if (rewrite(namer, chunk) != KT_OK)
        return *chunk;
    kt_chunk named = {.bytes = namer->chunk.bytes, .size = namer->chunk.size, .offset = chunk->offset};
    kt_chunk_header_read((const unsigned char *)named.bytes, &named.header);
    return named;
}
