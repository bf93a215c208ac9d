#include "inject/host/python_frames.h"

#include "base/hash.h"

#define FIRST_SHIM_OWNER 3 /* FRAME_OWNED_BY_CSTACK or _INTERPRETER: it marks an entry from C, and runs no code */
#define REFERENCE_TAGS 3   /* 3.14 keeps flags in the low bits of a frame's references */
#define SAMPLED_BYTES 32

typedef enum outcome {
    FOUND,
    SKIPPED,
    UNREADABLE
} outcome;

KT_INLINE uintptr_t innermost_frame(kt_python_reader reader, uintptr_t thread)
{
    const kt_cpython_layout *layout = reader.python->layout;
    uintptr_t holder = layout->thread.cframe ? kt_python_word(reader, thread, layout->thread.cframe) : thread;
    return kt_python_word(reader, holder, layout->thread.frame);
}

KT_INLINE bool is_forward(kt_python_reader reader, uintptr_t name)
{
    char room[sizeof "forward"];
    if (kt_python_word(reader, name, KT_PY_OBJECT_LENGTH) != strlen("forward"))
        return false;
    const char *text = kt_python_view(reader, name + reader.python->layout->ascii_size, sizeof room, room);
    return text && !memcmp(text, "forward", sizeof room);
}

/* 3.10 moves an argument that a closure uses into a cell, after the other locals. */
static uintptr_t moved_argument(kt_python_reader reader, uintptr_t frame, const char *code)
{
    const kt_cpython_layout *layout = reader.python->layout;
    uintptr_t arguments = kt_word_at(code, layout->code.cell_arguments);
    size_t count = kt_python_word(reader, kt_word_at(code, layout->code.cell_names), KT_PY_OBJECT_LENGTH);
    size_t first = (size_t)kt_int_at(code, layout->code.local_count);
    for (size_t cell = 0; arguments && cell < KT_MIN(count, UINT8_MAX); cell++)
        if (kt_python_word(reader, arguments, cell * sizeof arguments) == 0)
            return kt_python_word(reader, frame, layout->frame.locals + (first + cell) * sizeof frame);
    return 0;
}

static uintptr_t type_of_first_argument(kt_python_reader reader, uintptr_t frame, const char *code)
{
    const kt_cpython_layout *layout = reader.python->layout;
    if (kt_int_at(code, layout->code.argument_count) < 1)
        return 0;
    uintptr_t argument = kt_python_word(reader, frame, layout->frame.locals) & ~(uintptr_t)REFERENCE_TAGS;
    if (!argument && layout->code.cell_arguments)
        argument = moved_argument(reader, frame, code);
    if (kt_python_word(reader, argument, KT_PY_OBJECT_TYPE) == reader.python->cell_type)
        argument = kt_python_word(reader, argument, KT_PY_CELL_CONTENT);
    return kt_python_word(reader, argument, KT_PY_OBJECT_TYPE);
}

/* Of the end of a str's or a bytes object's data. */
KT_INLINE uint64_t sample(kt_python_reader reader, uintptr_t object, size_t data_offset)
{
    char room[SAMPLED_BYTES];
    size_t length = kt_python_word(reader, object, KT_PY_OBJECT_LENGTH);
    size_t size = KT_MIN(length, sizeof room);
    const char *end = kt_python_view(reader, object + data_offset + length - size, size, room);
    return end ? kt_hash_bytes(end, size) + length : 0;
}

/* Freed code gives its address to the next that is compiled. Before 3.12 only its content tells the two apart. */
KT_INLINE uint64_t identity_of(kt_python_reader reader, const char *code)
{
    const kt_cpython_layout *layout = reader.python->layout;
    if (layout->code.version)
        return (uint32_t)kt_int_at(code, layout->code.version);
    uint64_t hash = kt_hash_mix((uint32_t)kt_int_at(code, layout->code.first_line),
                                sample(reader, kt_word_at(code, layout->code.file), layout->ascii_size));
    hash = kt_hash_mix(hash, sample(reader, kt_word_at(code, layout->code.name), layout->ascii_size));
    return kt_hash_mix(hash, sample(reader, kt_word_at(code, layout->code.line_table), KT_PY_BYTES_DATA));
}

/* Negative while the frame is still being set up. */
KT_INLINE intptr_t offset_in(const kt_cpython_layout *layout, const char *frame, uintptr_t address, const char *code)
{
    if (!layout->frame.owner)
        return 2 * (intptr_t)kt_int_at(frame, layout->frame.instruction);
    intptr_t offset = (intptr_t)(kt_word_at(frame, layout->frame.instruction) - address - layout->code.size);
    return offset < 2 * (intptr_t)kt_int_at(code, layout->code.first_traceable) ? -1 : offset;
}

/* Moves `address` on to the caller's frame. */
KT_INLINE outcome read_frame(kt_python_reader reader, uintptr_t *address, kt_python_frame *found)
{
    const kt_cpython_layout *layout = reader.python->layout;
    kt_python_room frame_room;
    kt_python_room code_room;
    uintptr_t place = *address;
    const char *frame = kt_python_view(reader, place, layout->frame.locals, &frame_room);
    if (!frame)
        return UNREADABLE;
    *address = kt_word_at(frame, layout->frame.previous);
    if (layout->frame.owner && frame[layout->frame.owner] >= FIRST_SHIM_OWNER)
        return SKIPPED;

    found->code = kt_word_at(frame, layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS;
    const char *code = kt_python_view(reader, found->code, layout->code.size, &code_room);
    if (!code || kt_word_at(code, KT_PY_OBJECT_TYPE) != reader.python->code_type)
        return UNREADABLE;
    intptr_t offset = offset_in(layout, frame, found->code, code);
    if (offset < 0)
        return SKIPPED;
    found->offset = (uint32_t)offset;
    found->type =
        is_forward(reader, kt_word_at(code, layout->code.name)) ? type_of_first_argument(reader, place, code) : 0;
    found->key = kt_hash_mix(kt_hash_mix(found->code, (uint64_t)offset << 48), identity_of(reader, code));
    if (found->type) /* a class too may take the address of one that was freed */
        found->key =
            kt_hash_mix(kt_hash_mix(found->key, found->type), kt_python_word(reader, found->type, KT_PY_TYPE_NAME));
    return FOUND;
}

size_t kt_python_walk(kt_python_reader reader, uintptr_t thread, kt_python_frame *frames, size_t limit)
{
    size_t count = 0;
    uintptr_t address = innermost_frame(reader, thread);
    /* Torn links may form a loop of frames that are skipped. */
    for (size_t steps_left = 4 * limit; address && count < limit; steps_left--) {
        outcome outcome = steps_left ? read_frame(reader, &address, &frames[count]) : UNREADABLE;
        if (outcome == UNREADABLE)
            return 0;
        count += outcome == FOUND;
    }
    return count;
}

uint64_t kt_python_hash(const kt_cpython *python, uintptr_t thread, uint64_t seed)
{
    kt_python_reader reader = {.python = python};
    uint64_t hash = seed;
    size_t count = 0;
    for (uintptr_t address = innermost_frame(reader, thread); address && count < KT_PYTHON_DEPTH_LIMIT;) {
        kt_python_frame frame;
        if (read_frame(reader, &address, &frame) == FOUND) {
            hash = kt_hash_mix(hash, frame.key);
            count++;
        }
    }
    return hash;
}
