#include "import/rocprof/walk.h"

#include "base/os/format.h"

/* The next byte that is not white space, or 0 once the walk has stopped. */
static char peek(kt_json_walk *walk)
{
    kt_input *input = walk->input;
    while (!walk->has_stopped && (input->next = kt_skip_space(input->next)) == input->end)
        walk->has_stopped = !kt_input_refill(input);
    walk->has_stopped = walk->has_stopped || !*input->next;
    return walk->has_stopped ? '\0' : *input->next;
}

kt_value kt_json_take(kt_json_walk *walk)
{
    kt_input *input = walk->input;
    while (peek(walk)) {
        kt_scan scan = {.end = input->end};
        kt_value value;
        const char *after = kt_scan_value(&scan, input->next, 0, &value);
        if (after && after > input->next && after < input->end) {
            input->next = after;
            return value;
        }
        walk->has_stopped = (after ? after : scan.failed_at) < input->end || !kt_input_refill(input);
    }
    return (kt_value){0};
}

void kt_json_skip(kt_json_walk *walk)
{
    size_t depth = 0;
    do {
        char next = peek(walk);
        bool is_opening = next == '{' || next == '[';
        bool is_closing = next == '}' || next == ']';
        if (is_opening || (depth && (is_closing || next == ',' || next == ':')))
            walk->input->next++;
        else
            kt_json_take(walk);
        depth = depth + is_opening - (depth && is_closing);
    } while (depth && !walk->has_stopped);
}

bool kt_json_enter(kt_json_walk *walk, char bracket)
{
    bool is_there = peek(walk) == bracket;
    if (is_there)
        walk->input->next++;
    else
        kt_json_skip(walk);
    return is_there;
}

bool kt_json_next(kt_json_walk *walk, char bracket)
{
    while (peek(walk) == ',')
        walk->input->next++;
    walk->key[0] = '\0';
    if (peek(walk) == (bracket == '{' ? '}' : ']')) {
        walk->input->next++;
        return false;
    }
    if (bracket == '{') {
        walk->has_stopped |= peek(walk) != '"';
        kt_value key = kt_json_take(walk);
        kt_format(walk->key, sizeof walk->key, "%.*s", (int)key.size, key.size ? key.text : "");
        walk->has_stopped |= peek(walk) != ':';
        walk->input->next += !walk->has_stopped;
    }
    return peek(walk);
}
