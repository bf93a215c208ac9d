/* Walks JSON that is too long to hold, into the objects and arrays that the caller chooses. */
#ifndef KT_IMPORT_ROCPROF_WALK_H
#define KT_IMPORT_ROCPROF_WALK_H

#include "import/input.h"
#include "import/json.h"

/* Set the input and leave the rest zero. Once it has stopped, every call gives false or nothing. */
typedef struct kt_json_walk {
    kt_input *input;
    bool has_stopped; /* the text is cut or broken here */
    char key[64];     /* of the member that is next; "" in an array */
} kt_json_walk;

/* for (bool is_in = kt_json_enter(walk, '{'); is_in && kt_json_next(walk, '{');) and take, enter or skip each member.
 * A value of another kind is skipped and not entered. */
bool kt_json_enter(kt_json_walk *walk, char bracket);
bool kt_json_next(kt_json_walk *walk, char bracket);

#define KT_WALK(walk, bracket) for (bool is_in_ = kt_json_enter(walk, bracket); is_in_ && kt_json_next(walk, bracket);)

/* The next value, which must fit the input's window, and is valid until the next call. */
kt_value kt_json_take(kt_json_walk *walk);

/* Steps over a value of any length. */
void kt_json_skip(kt_json_walk *walk);

#endif
