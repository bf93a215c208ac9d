/* Reads a pickle of plain data: numbers, text, lists, tuples and dictionaries, in protocols 2 to 5. The opcodes that
 * import, call or build objects are refused, so nothing in the file can run. Lib/pickletools.py describes them all. */
#ifndef KT_IMPORT_SNAPSHOT_PICKLE_H
#define KT_IMPORT_SNAPSHOT_PICKLE_H

#include "base/interner.h"
#include "import/input.h"

typedef enum kt_pickled_type {
    KT_PICKLED_OTHER, /* None, a float, a very large integer, or what is absent */
    KT_PICKLED_INTEGER,
    KT_PICKLED_TEXT,
    KT_PICKLED_LIST, /* or a tuple, or a set */
    KT_PICKLED_DICTIONARY,
} kt_pickled_type;

typedef struct kt_pickled {
    int64_t value; /* the integer, or the number of the text or the container */
    kt_pickled_type type;
} kt_pickled;

/* A dictionary's items are its keys and values in turn. A container may be in many others, and in itself. */
typedef struct kt_pickled_items {
    kt_pickled *items;
    uint32_t count, capacity;
} kt_pickled_items;

/* All zeros is an empty one. */
typedef struct kt_pickle {
    kt_pickled root;
    kt_interner texts;
    KT_ARRAY(kt_pickled_items) containers;
    bool holds_objects; /* it was refused for that */
} kt_pickle;

/* Free it whether or not this fails. */
kt_status kt_pickle_read(kt_pickle *pickle, kt_input *input);
void kt_pickle_free(kt_pickle *pickle);

/* These give nothing, KT_ABSENT or "" for a value of another type. */
kt_pickled_items kt_pickled_list(const kt_pickle *pickle, kt_pickled list);
kt_pickled kt_pickled_member(const kt_pickle *pickle, kt_pickled dictionary, const char *key);
int64_t kt_pickled_integer(const kt_pickle *pickle, kt_pickled dictionary, const char *key);
const char *kt_pickled_text(const kt_pickle *pickle, kt_pickled dictionary, const char *key);

#endif
