#include "base/json_writer.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

static bool is_plain(const kt_json *json, char byte)
{
    if (byte == '<' || byte == '>' || byte == '&')
        return !json->for_html;
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

static void put_quoted(const kt_json *json, const char *text)
{
    kt_put_char(json->out, '"');
    for (;;) {
        const char *run = text;
        while (is_plain(json, *text))
            text++;
        kt_put_bytes(json->out, run, (size_t)(text - run));
        if (!*text)
            break;
        uint32_t character = kt_utf8_next(&text);
        /* Perfetto takes \\" for an escaped quote, so a final backslash is written by its number. */
        if (character == '"' || (character == '\\' && *text))
            kt_put_bytes(json->out, (char[]){'\\', (char)character}, 2);
        else if (character < 0xa0 || character == 0x2028 || character == 0x2029)
            kt_print(json->out, "\\u%04" PRIx32, character);
        else
            kt_put_utf8(json->out, character);
    }
    kt_put_char(json->out, '"');
}

static void break_line(const kt_json *json, unsigned depth)
{
    kt_put_char(json->out, '\n');
    while (depth--)
        kt_put(json->out, "  ");
}

void kt_json_member(kt_json *json, const char *key)
{
    if (json->has_members && json->depth)
        kt_put_char(json->out, ',');
    if (json->depth && json->depth <= json->indent_depth)
        break_line(json, json->depth);
    else if (json->has_members && json->depth && json->indent_depth)
        kt_put_char(json->out, ' ');
    json->has_members = true;
    if (key) {
        put_quoted(json, key);
        kt_put(json->out, json->indent_depth ? ": " : ":");
    }
}

static void open_container(kt_json *json, const char *key, char bracket)
{
    kt_json_member(json, key);
    kt_put_char(json->out, bracket);
    json->depth++;
    json->has_members = false;
}

static void close_container(kt_json *json, char bracket)
{
    if (json->has_members && json->depth <= json->indent_depth)
        break_line(json, json->depth - 1);
    kt_put_char(json->out, bracket);
    json->has_members = true;
    if (--json->depth == 0)
        kt_put_char(json->out, '\n');
}

void kt_json_open_object(kt_json *json, const char *key)
{
    open_container(json, key, '{');
}

void kt_json_close_object(kt_json *json)
{
    close_container(json, '}');
}

void kt_json_open_array(kt_json *json, const char *key)
{
    open_container(json, key, '[');
}

void kt_json_close_array(kt_json *json)
{
    close_container(json, ']');
}

void kt_json_null(kt_json *json, const char *key)
{
    kt_json_member(json, key);
    kt_put(json->out, "null");
}

void kt_json_bool(kt_json *json, const char *key, bool value)
{
    kt_json_member(json, key);
    kt_put(json->out, value ? "true" : "false");
}

void kt_json_text(kt_json *json, const char *key, const char *text)
{
    kt_json_member(json, key);
    if (text)
        put_quoted(json, text);
    else
        kt_put(json->out, "null");
}

void kt_json_integer(kt_json *json, const char *key, int64_t value)
{
    kt_json_member(json, key);
    if (value != KT_ABSENT)
        kt_put_integer(json->out, value);
    else
        kt_put(json->out, "null");
}

void kt_json_real(kt_json *json, const char *key, double value)
{
    kt_json_member(json, key);
    if (isfinite(value))
        kt_print(json->out, "%.15g", value);
    else
        kt_put(json->out, "null");
}
