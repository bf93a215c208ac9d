/* Writes strict JSON whatever the text holds and whatever the locale. Inside an object each call takes a key;
 * in an array, or at the top, the key is null.
 *
 *     kt_json json = {.out = &buffer, .indent_depth = 2};
 *     kt_json_open_object(&json, NULL);
 *     kt_json_integer(&json, "count", 3);
 *     kt_json_close_object(&json); */
#ifndef KT_BASE_JSON_WRITER_H
#define KT_BASE_JSON_WRITER_H

#include "base/buffer.h"

typedef struct kt_json {
    kt_buffer *out;
    unsigned indent_depth; /* containers nested up to this deep put each member on a line of its own */
    bool for_html;         /* escapes <, > and &, so that the text can sit in a script element */
    unsigned depth;
    bool has_members;
} kt_json;

void kt_json_open_object(kt_json *json, const char *key);
void kt_json_close_object(kt_json *json);
void kt_json_open_array(kt_json *json, const char *key);
void kt_json_close_array(kt_json *json);

/* Each writes null for an absent value: a null pointer, KT_ABSENT, or a number that is not finite. */
void kt_json_text(kt_json *json, const char *key, const char *text);
void kt_json_integer(kt_json *json, const char *key, int64_t value);
void kt_json_real(kt_json *json, const char *key, double value);

void kt_json_bool(kt_json *json, const char *key, bool value);
void kt_json_null(kt_json *json, const char *key);

/* Starts a member whose value the caller writes to json->out itself. */
void kt_json_member(kt_json *json, const char *key);

#endif
