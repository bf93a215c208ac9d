#include "analysis/model/inputs.h"

#include <strings.h>

#define SIZE_LIMIT (INT64_C(1) << 40)
#define SPACE " \t\r\n"

/* Where an item of a JSON list begins, past any quote; "" if there is none. Their texts hold no quotes of their own. */
static const char *find_item(const char *list, size_t index)
{
    if (!list || *list++ != '[')
        return "";
    bool is_quoted = false;
    for (int depth = 0; index; list++) {
        if (!*list || depth < 0)
            return "";
        is_quoted ^= *list == '"';
        if (!is_quoted) {
            depth += (*list == '[') - (*list == ']');
            index -= *list == ',' && !depth;
        }
    }
    list += strspn(list, SPACE);
    return list + (*list == '"');
}

/* Moves past it. Negative if there is none. */
static int64_t read_number(const char **at)
{
    bool is_true = !strncasecmp(*at, "true", 4);
    if (is_true || !strncasecmp(*at, "false", 5)) {
        *at += is_true ? 4 : 5;
        return is_true;
    }
    int64_t number = -1;
    for (; **at >= '0' && **at <= '9' && number < SIZE_LIMIT; ++*at)
        number = KT_MAX(number, 0) * 10 + (**at - '0');
    return number < SIZE_LIMIT ? number : -1;
}

static kt_sizes read_list(const char *at)
{
    kt_sizes list = {0};
    for (char before = '['; *at == before && list.rank < KT_RANK_LIMIT; before = ',') {
        at += 1 + strspn(at + 1, SPACE);
        if ((list.sizes[list.rank++] = read_number(&at)) < 0)
            return (kt_sizes){0};
        at += strspn(at, SPACE);
    }
    return *at == ']' ? list : (kt_sizes){0};
}

kt_sizes kt_input_shape(const kt_tables *tables, uint32_t detail, size_t input)
{
    return read_list(find_item(kt_detail_text(tables, detail, KT_KEY_SHAPES), input));
}

kt_sizes kt_input_values(const kt_tables *tables, uint32_t detail, size_t input)
{
    const char *at = find_item(kt_detail_text(tables, detail, KT_KEY_INPUT_VALUES), input);
    int64_t number = read_number(&at);
    return number < 0 ? read_list(at) : (kt_sizes){1, {number}};
}

kt_precision kt_input_precision(const kt_tables *tables, uint32_t detail, size_t input)
{
    static const struct {
        const char *start;
        kt_precision precision;
    } types[] = {
        {"float\"", KT_PRECISION_FP32},  {"c10::BFloat16\"", KT_PRECISION_BF16}, {"c10::Half\"", KT_PRECISION_FP16},
        {"double\"", KT_PRECISION_FP64}, {"c10::Float8", KT_PRECISION_FP8},      {"signed char\"", KT_PRECISION_INT8},
    };
    const char *type = find_item(kt_detail_text(tables, detail, KT_KEY_INPUT_TYPES), input);
    for (size_t i = 0; i < KT_COUNT(types); i++)
        if (!strncmp(type, types[i].start, strlen(types[i].start)))
            return types[i].precision;
    return KT_PRECISION_UNKNOWN;
}

void kt_put_shapes(kt_buffer *out, const char *shapes, size_t input_count)
{
    if (!shapes || *shapes != '[') {
        kt_put(out, shapes ? shapes : "");
        return;
    }
    const char *separator = "";
    int depth = 0;
    for (const char *at = shapes + 1; *at && input_count && (depth || *at != ']'); at++) {
        if (!depth && !strncmp(at, "[]", 2)) {
            at++;
        } else if (!depth && *at == ',') {
            input_count--;
        } else if (!strchr(SPACE, *at)) {
            kt_put(out, depth || *at != '[' ? "" : separator);
            kt_put_char(out, *at);
            depth += (*at == '[') - (*at == ']');
            separator = " ";
        }
    }
}
