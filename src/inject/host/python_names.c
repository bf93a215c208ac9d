#include "inject/host/python_names.h"

#include "base/text.h"

#define TEXT_LIMIT 4096 /* in characters */
#define CLASS_LIMIT 256
#define BASE_LIMIT 64
#define LINE_TABLE_LIMIT ((size_t)16 << 20)

/* A run of bytes, read a piece at a time. Past the end, or once a piece cannot be read, each is -1. */
typedef struct cursor {
    kt_python_reader reader;
    uintptr_t next, end;
    const char *piece;
    size_t left;
    char room[256];
} cursor;

/* Pieces are aligned, so that none reaches into a page which may not be there. */
static int take_byte(cursor *bytes)
{
    if (!bytes->left && bytes->next < bytes->end) {
        size_t size = KT_MIN(bytes->end - bytes->next, sizeof bytes->room - bytes->next % sizeof bytes->room);
        bytes->piece = kt_python_view(bytes->reader, bytes->next, size, bytes->room);
        bytes->left = bytes->piece ? size : 0;
        bytes->next = bytes->piece ? bytes->next + size : bytes->end;
    }
    if (!bytes->left)
        return -1;
    bytes->left--;
    return (unsigned char)*bytes->piece++;
}

/* Lines */

/* Objects/lnotab_notes.txt: pairs of a length in bytes and a signed step, where -128 means no line. */
static uint32_t line_in_pairs(cursor *table, uint32_t line, uint32_t offset)
{
    for (int length; (length = take_byte(table)) >= 0; offset -= (uint32_t)length) {
        int step = (take_byte(table) ^ 0x80) - 0x80;
        line += step == INT8_MIN ? 0 : (uint32_t)step;
        if (offset < (uint32_t)length)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

static uint32_t take_signed(cursor *table)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
        uint32_t byte = (uint32_t)take_byte(table);
        value |= (byte & 63) << shift;
        if (!(byte & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* InternalDocs/code_objects.md: an entry starts at each byte whose top bit is set, which holds its form and length. */
static uint32_t line_in_locations(cursor *table, uint32_t line, uint32_t offset)
{
    enum {
        SAME_LINE = 10,
        NO_COLUMNS = 13,
        NO_LOCATION = 15
    };
    for (int byte; (byte = take_byte(table)) >= 0;) {
        if (byte < 0x80)
            continue;
        uint32_t form = (uint32_t)byte >> 3 & 15;
        uint32_t length = 2 * (((uint32_t)byte & 7) + 1);
        if (form >= SAME_LINE && form != NO_LOCATION)
            line += form < NO_COLUMNS ? form - SAME_LINE : take_signed(table);
        if (offset < length)
            return form == NO_LOCATION ? 0 : line;
        offset -= length;
    }
    return 0;
}

static uint32_t line_of(kt_python_reader reader, const char *code, uint32_t offset)
{
    const kt_cpython_layout *layout = reader.python->layout;
    uintptr_t table = kt_word_at(code, layout->code.line_table);
    size_t size = kt_python_word(reader, table, KT_PY_OBJECT_LENGTH);
    cursor bytes = {.reader = reader, .next = table + KT_PY_BYTES_DATA};
    bytes.end = bytes.next + KT_MIN(size, LINE_TABLE_LIMIT);
    uint32_t first = (uint32_t)kt_int_at(code, layout->code.first_line);
    return layout->minor == 10 ? line_in_pairs(&bytes, first, offset) : line_in_locations(&bytes, first, offset);
}

/* Text */

/* As UTF-8 and a zero. */
static bool put_str(kt_buffer *out, kt_python_reader reader, uintptr_t str)
{
    const kt_cpython_layout *layout = reader.python->layout;
    uintptr_t state = kt_python_word(reader, str, KT_PY_STR_STATE);
    size_t width = state >> 2 & 7;
    bool is_compact = state >> 5 & 1;
    bool is_ascii = state >> 6 & 1;
    size_t length = kt_python_word(reader, str, KT_PY_OBJECT_LENGTH);
    uintptr_t data = is_compact ? str + (is_ascii ? layout->ascii_size : layout->compact_size)
                                : kt_python_word(reader, str, layout->compact_size);
    if (width != 1 && width != 2 && width != 4)
        return false;
    length = KT_MIN(length, TEXT_LIMIT);
    cursor bytes = {.reader = reader, .next = data, .end = data + length * width};
    while (length--) {
        uint32_t character = 0;
        for (size_t i = 0; i < width; i++) {
            int byte = take_byte(&bytes);
            if (byte < 0)
                return false;
            character |= (uint32_t)byte << 8 * i;
        }
        bool is_sound = character && character <= 0x10ffff && (character < 0xd800 || character > 0xdfff);
        kt_put_utf8(out, is_sound ? character : KT_REPLACEMENT_CHARACTER);
    }
    kt_put_char(out, 0);
    return true;
}

static void read_class_name(kt_python_reader reader, uintptr_t type, char name[CLASS_LIMIT])
{
    cursor bytes = {.reader = reader, .next = kt_python_word(reader, type, KT_PY_TYPE_NAME)};
    bytes.end = bytes.next + CLASS_LIMIT - 1;
    for (int byte; (byte = take_byte(&bytes)) > 0;)
        *name++ = (char)byte;
    *name = 0;
}

static bool is_module(kt_python_reader reader, uintptr_t type)
{
    uintptr_t bases = kt_python_word(reader, type, KT_PY_TYPE_MRO);
    size_t count = kt_python_word(reader, bases, KT_PY_OBJECT_LENGTH);
    for (size_t i = 0; i < KT_MIN(count, BASE_LIMIT); i++) {
        char name[CLASS_LIMIT];
        read_class_name(reader, kt_python_word(reader, bases, reader.python->layout->tuple_items + i * sizeof type),
                        name);
        if (!strcmp(name, "Module"))
            return true;
    }
    return false;
}

bool kt_python_name(kt_python_reader reader, const kt_python_frame *frame, kt_buffer *room, kt_stack_frame *named)
{
    const kt_cpython_layout *layout = reader.python->layout;
    kt_python_room code_room;
    const char *code = kt_python_view(reader, frame->code, layout->code.size, &code_room);
    kt_buffer_clear(room);
    if (!code || kt_word_at(code, KT_PY_OBJECT_TYPE) != reader.python->code_type ||
        !put_str(room, reader, kt_word_at(code, layout->code.name)))
        return false;
    size_t file = room->size;
    if (!put_str(room, reader, kt_word_at(code, layout->code.file)))
        return false;
    size_t module_class = room->size;
    char name[CLASS_LIMIT] = "";
    if (is_module(reader, frame->type))
        read_class_name(reader, frame->type, name);
    kt_put_bytes(room, name, strlen(name) + 1);
    if (room->error)
        return false;
    *named = (kt_stack_frame){.function = room->bytes,
                              .file = room->bytes + file,
                              .line = line_of(reader, code, frame->offset),
                              .module_class = room->bytes + module_class};
    return true;
}
