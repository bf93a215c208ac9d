#include "import/snapshot/pickle.h"

#include <inttypes.h>

/* No dictionary of a snapshot has more, and one could be looked in any number of times. */
#define KEY_LIMIT 64

/* Opcodes, by their names in pickletools. */
enum {
    MARK = '(',
    STOP = '.',
    POP = '0',
    POP_MARK = '1',
    BINBYTES = 'B',
    SHORT_BINBYTES = 'C',
    BINFLOAT = 'G',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINSTRING = 'T',
    SHORT_BINSTRING = 'U',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_TUPLE = ')',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE1 = 0x85,
    TUPLE2,
    TUPLE3,
    NEWTRUE,
    NEWFALSE,
    LONG1,
    SHORT_BINUNICODE = 0x8c,
    EMPTY_SET = 0x8f,
    ADDITEMS,
    MEMOIZE = 0x94,
    FRAME,
};

/* GLOBAL, STACK_GLOBAL, INST, EXT1, EXT2, EXT4, PERSID and BINPERSID: every object begins with one of these. */
#define OBJECT_OPCODES "c\x93i\x82\x83\x84PQ"

typedef struct machine {
    kt_pickle *pickle;
    kt_input *input;
    kt_status status;
    KT_ARRAY(kt_pickled) stack, memo;
    KT_ARRAY(size_t) marks;
} machine;

static void fail_as_damaged(machine *machine)
{
    if (machine->status == KT_OK)
        machine->status =
            kt_fail(KT_ERROR_FORMAT, "the pickle is damaged near byte %" PRIu64, kt_input_offset(machine->input));
}

static void keep(machine *machine, bool has_succeeded)
{
    if (!has_succeeded && machine->status == KT_OK)
        machine->status = kt_fail_memory();
}

/* Null after a failure. */
static const char *take_bytes(machine *machine, uint64_t size)
{
    kt_input *input = machine->input;
    while (machine->status == KT_OK && (uint64_t)(input->end - input->next) < size)
        if (!kt_input_refill(input))
            machine->status = input->status ? input->status : kt_fail(KT_ERROR_FORMAT, "the pickle is cut short");
    if (machine->status != KT_OK)
        return NULL;
    input->next += size;
    return input->next - size;
}

static uint64_t take_unsigned(machine *machine, size_t size)
{
    const char *bytes = take_bytes(machine, size);
    uint64_t value = 0;
    for (size_t i = size; bytes && i--;)
        value = value << 8 | (unsigned char)bytes[i];
    return value;
}

static void push(machine *machine, kt_pickled_type type, int64_t value)
{
    keep(machine, kt_array_push(&machine->stack, (kt_pickled){value, type}));
}

static void push_signed(machine *machine, size_t size)
{
    if (size > sizeof(int64_t)) {
        take_bytes(machine, size);
        push(machine, KT_PICKLED_OTHER, 0);
        return;
    }
    uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    push(machine, KT_PICKLED_INTEGER, (int64_t)((take_unsigned(machine, size) ^ sign) - sign));
}

static void push_text(machine *machine, size_t size_of_length)
{
    uint64_t length = take_unsigned(machine, size_of_length);
    const char *bytes = take_bytes(machine, length);
    uint32_t number = bytes ? kt_intern(&machine->pickle->texts, bytes, length) : 0;
    keep(machine, number != KT_NONE);
    push(machine, KT_PICKLED_TEXT, number);
}

static kt_pickled new_container(machine *machine, kt_pickled_type type)
{
    keep(machine, kt_array_push(&machine->pickle->containers, (kt_pickled_items){0}));
    return (kt_pickled){(int64_t)machine->pickle->containers.count - 1, type};
}

/* How many values lie above the last mark, which is taken off. */
static size_t take_mark(machine *machine)
{
    size_t mark = machine->marks.count ? machine->marks.items[--machine->marks.count] : SIZE_MAX;
    return mark > machine->stack.count ? SIZE_MAX : machine->stack.count - mark;
}

/* Moves the top of the stack into a container. Most are filled at once, and so get no spare room. */
static void move_into(machine *machine, kt_pickled container, size_t count)
{
    if (machine->status != KT_OK || !count)
        return;
    kt_pickled_items *into = &machine->pickle->containers.items[container.value];
    size_t wanted = into->count + count;
    if (wanted > into->capacity) {
        size_t capacity = wanted + into->count;
        kt_pickled *items = capacity < UINT32_MAX ? kt_reallocate(NULL, into->items, capacity * sizeof *items) : NULL;
        keep(machine, items);
        if (!items)
            return;
        *into = (kt_pickled_items){items, into->count, (uint32_t)capacity};
    }
    machine->stack.count -= count;
    memcpy(into->items + into->count, machine->stack.items + machine->stack.count, count * sizeof *into->items);
    into->count = (uint32_t)wanted;
}

static void add_items(machine *machine, kt_pickled_type type, size_t count)
{
    if (count >= machine->stack.count || machine->stack.items[machine->stack.count - count - 1].type != type ||
        (type == KT_PICKLED_DICTIONARY && count % 2))
        fail_as_damaged(machine);
    else
        move_into(machine, machine->stack.items[machine->stack.count - count - 1], count);
}

static void push_container(machine *machine, kt_pickled_type type, size_t count)
{
    if (count > machine->stack.count)
        fail_as_damaged(machine);
    kt_pickled container = new_container(machine, type);
    move_into(machine, container, count);
    push(machine, type, container.value);
}

static void drop(machine *machine, size_t count)
{
    if (count > machine->stack.count)
        fail_as_damaged(machine);
    else
        machine->stack.count -= count;
}

/* Picklers number what they remember in order, from 0 or 1. */
static void remember(machine *machine, uint64_t number)
{
    if (!machine->stack.count || number > machine->memo.count + 1)
        fail_as_damaged(machine);
    else if (number >= machine->memo.count)
        keep(machine, kt_array_resize(&machine->memo, number + 1));
    if (machine->status == KT_OK)
        machine->memo.items[number] = *kt_array_last(&machine->stack);
}

static void recall(machine *machine, uint64_t number)
{
    if (number < machine->memo.count)
        push(machine, machine->memo.items[number].type, machine->memo.items[number].value);
    else
        fail_as_damaged(machine);
}

static bool run_value(machine *machine, unsigned opcode)
{
    if (opcode == BININT1 || opcode == BININT2)
        push(machine, KT_PICKLED_INTEGER, (int64_t)take_unsigned(machine, opcode == BININT1 ? 1 : 2));
    else if (opcode == BININT || opcode == LONG1)
        push_signed(machine, opcode == BININT ? 4 : take_unsigned(machine, 1));
    else if (opcode == NEWTRUE || opcode == NEWFALSE)
        push(machine, KT_PICKLED_INTEGER, opcode == NEWTRUE);
    else if (opcode == NONE || opcode == BINFLOAT)
        push(machine, KT_PICKLED_OTHER, (int64_t)take_unsigned(machine, opcode == NONE ? 0 : 8));
    else if (opcode == SHORT_BINUNICODE || opcode == SHORT_BINBYTES || opcode == SHORT_BINSTRING)
        push_text(machine, 1);
    else if (opcode == BINUNICODE || opcode == BINBYTES || opcode == BINSTRING)
        push_text(machine, 4);
    else
        return false;
    return true;
}

static bool run_container(machine *machine, unsigned opcode)
{
    if (opcode == EMPTY_LIST || opcode == EMPTY_TUPLE || opcode == EMPTY_SET || opcode == EMPTY_DICT)
        push_container(machine, opcode == EMPTY_DICT ? KT_PICKLED_DICTIONARY : KT_PICKLED_LIST, 0);
    else if (opcode == TUPLE || (opcode >= TUPLE1 && opcode <= TUPLE3))
        push_container(machine, KT_PICKLED_LIST, opcode == TUPLE ? take_mark(machine) : opcode - TUPLE1 + 1);
    else if (opcode == APPEND || opcode == APPENDS || opcode == ADDITEMS)
        add_items(machine, KT_PICKLED_LIST, opcode == APPEND ? 1 : take_mark(machine));
    else if (opcode == SETITEM || opcode == SETITEMS)
        add_items(machine, KT_PICKLED_DICTIONARY, opcode == SETITEM ? 2 : take_mark(machine));
    else
        return false;
    return true;
}

static bool run_bookkeeping(machine *machine, unsigned opcode)
{
    if (opcode == BINGET || opcode == LONG_BINGET)
        recall(machine, take_unsigned(machine, opcode == BINGET ? 1 : 4));
    else if (opcode == BINPUT || opcode == LONG_BINPUT)
        remember(machine, take_unsigned(machine, opcode == BINPUT ? 1 : 4));
    else if (opcode == MEMOIZE)
        remember(machine, machine->memo.count);
    else if (opcode == MARK)
        keep(machine, kt_array_push(&machine->marks, machine->stack.count));
    else if (opcode == POP || opcode == POP_MARK)
        drop(machine, opcode == POP ? 1 : take_mark(machine));
    else if (opcode == PROTO || opcode == FRAME)
        take_bytes(machine, opcode == PROTO ? 1 : 8);
    else
        return false;
    return true;
}

static void refuse(machine *machine, unsigned opcode)
{
    machine->pickle->holds_objects = opcode && strchr(OBJECT_OPCODES, (char)opcode);
    if (machine->pickle->holds_objects)
        machine->status = kt_fail(KT_ERROR_FORMAT, "it is a pickle of Python objects, which kerntime never loads; a "
                                                   "memory snapshot holds only plain data");
    else
        fail_as_damaged(machine);
}

/* Only gzip's checksum, which comes last, tells of a changed number. */
static void check_packing(machine *machine)
{
    kt_input *input = machine->input;
    for (bool has_more = !kt_input_is_plain(input); has_more; has_more = kt_input_refill(input))
        input->next = input->end;
    machine->status = input->is_damaged ? kt_fail(KT_ERROR_FORMAT, "its gzip data is cut or damaged") : input->status;
}

kt_status kt_pickle_read(kt_pickle *pickle, kt_input *input)
{
    machine machine = {.pickle = pickle, .input = input};
    for (unsigned opcode; (opcode = (unsigned)take_unsigned(&machine, 1)) != STOP && machine.status == KT_OK;)
        if (!run_bookkeeping(&machine, opcode) && !run_value(&machine, opcode) && !run_container(&machine, opcode))
            refuse(&machine, opcode);
    if (machine.stack.count == 1)
        pickle->root = machine.stack.items[0];
    else
        fail_as_damaged(&machine);
    if (machine.status == KT_OK)
        check_packing(&machine);
    kt_array_free(&machine.stack);
    kt_array_free(&machine.memo);
    kt_array_free(&machine.marks);
    return machine.status;
}

void kt_pickle_free(kt_pickle *pickle)
{
    KT_EACH(container, &pickle->containers)
        kt_free(NULL, container->items);
    kt_array_free(&pickle->containers);
    kt_interner_free(&pickle->texts);
}

kt_pickled_items kt_pickled_list(const kt_pickle *pickle, kt_pickled list)
{
    return list.type == KT_PICKLED_LIST ? pickle->containers.items[list.value] : (kt_pickled_items){0};
}

static const char *text_of(const kt_pickle *pickle, kt_pickled text)
{
    return text.type == KT_PICKLED_TEXT ? kt_interner_get(&pickle->texts, (uint32_t)text.value).bytes : "";
}

kt_pickled kt_pickled_member(const kt_pickle *pickle, kt_pickled dictionary, const char *key)
{
    if (dictionary.type != KT_PICKLED_DICTIONARY)
        return (kt_pickled){0};
    kt_pickled_items members = pickle->containers.items[dictionary.value];
    for (uint32_t i = 0; i < KT_MIN(members.count, 2 * KEY_LIMIT); i += 2)
        if (!strcmp(text_of(pickle, members.items[i]), key))
            return members.items[i + 1];
    return (kt_pickled){0};
}

int64_t kt_pickled_integer(const kt_pickle *pickle, kt_pickled dictionary, const char *key)
{
    kt_pickled member = kt_pickled_member(pickle, dictionary, key);
    return member.type == KT_PICKLED_INTEGER ? member.value : KT_ABSENT;
}

const char *kt_pickled_text(const kt_pickle *pickle, kt_pickled dictionary, const char *key)
{
    return text_of(pickle, kt_pickled_member(pickle, dictionary, key));
}
