#include "cli/shell/values.h"

#include "trace/event.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LONGEST_SUGGESTED 32

typedef struct unit {
    const char *name;
    int64_t scale;
} unit;

/* What follows a decimal number such as "12" or "0.5", or null if the text does not begin with one. */
static const char *skip_number(const char *text)
{
    size_t whole = strspn(text, DIGITS);
    if (text[whole] != '.')
        return whole ? text + whole : NULL;
    size_t fraction = strspn(text + whole + 1, DIGITS);
    return fraction ? text + whole + 1 + fraction : NULL;
}

/* In integers throughout, since a double cannot hold an hour to the nanosecond and beyond. */
static kt_status scale_number(const char *text, int64_t scale, int64_t *result)
{
    size_t digits = strspn(text, DIGITS);
    int64_t whole = 0;
    for (size_t i = 0; i < digits; i++) {
        if (whole > (KT_TIME_LIMIT_NS / scale - 10) / 10)
            return kt_fail(KT_ERROR_LIMIT, "'%s' is too large", text);
        whole = whole * 10 + (text[i] - '0');
    }
    int64_t fraction = 0;
    if (text[digits] == '.')
        for (size_t i = strspn(text + digits + 1, DIGITS); i > 0; i--)
            fraction = (fraction + (text[digits + i] - '0') * scale) / 10;
    *result = whole * scale + fraction;
    return KT_OK;
}

static kt_status parse_with_units(const char *text, const unit *units, const char *expected, int64_t *result)
{
    const char *suffix = skip_number(text);
    for (; suffix && units->name; units++)
        if (strcasecmp(suffix, units->name) == 0)
            return scale_number(text, units->scale, result);
    return kt_fail(KT_ERROR_ARGUMENT, "'%s' is not %s", text, expected);
}

kt_status cli_parse_count(const char *text, int64_t *count)
{
    if (!text[0] || text[strspn(text, DIGITS)])
        return kt_fail(KT_ERROR_ARGUMENT, "'%s' is not a whole number such as 10", text);
    return scale_number(text, 1, count);
}

kt_status cli_parse_duration(const char *text, int64_t *ns)
{
    static const unit units[] = {
        {"ns", 1},
        {"us", KT_MICROSECOND},
        {"µs", KT_MICROSECOND},
        {"ms", KT_MILLISECOND},
        {"s", KT_SECOND},
        {"m", 60 * KT_SECOND},
        {"min", 60 * KT_SECOND},
        {"h", 3600 * KT_SECOND},
        {0},
    };
    return parse_with_units(strcmp(text, "0") == 0 ? "0s" : text, units,
                            "a time with its unit, such as 500us, 16.7ms, 2s or 5min", ns);
}

kt_status cli_parse_size(const char *text, int64_t *bytes)
{
    static const unit units[] = {
        {"", 1},         {"B", 1},         {"K", 1 << 10}, {"KB", 1 << 10}, {"KiB", 1 << 10}, {"M", 1 << 20},
        {"MB", 1 << 20}, {"MiB", 1 << 20}, {"G", 1 << 30}, {"GB", 1 << 30}, {"GiB", 1 << 30}, {0},
    };
    return parse_with_units(text, units, "a size such as 512K, 64M or 1G", bytes);
}

kt_status cli_parse_percent(const char *text, double *fraction)
{
    static const unit billionths[] = {{"%", 10000000}, {0}};
    int64_t value;
    KT_TRY(parse_with_units(text, billionths, "a percentage such as 5%", &value));
    *fraction = (double)value / 1e9;
    return KT_OK;
}

/* Insertions, deletions, replacements and swaps of neighbours each count 1. */
static size_t edit_distance(const char *one, size_t rows, const char *other, size_t columns)
{
    size_t cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            size_t best = row + column;
            if (row && column) {
                best = KT_MIN(cost[row - 1][column], cost[row][column - 1]) + 1;
                best = KT_MIN(best, cost[row - 1][column - 1] + (one[row - 1] != other[column - 1]));
            }
            if (row > 1 && column > 1 && one[row - 1] == other[column - 2] && one[row - 2] == other[column - 1])
                best = KT_MIN(best, cost[row - 2][column - 2] + 1);
            cost[row][column] = best;
        }
    }
    return cost[rows][columns];
}

void cli_suggest(cli_suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t length = strlen(candidate);
    if (typed_length < 2 || typed_length > LONGEST_SUGGESTED || length > LONGEST_SUGGESTED)
        return;
    bool is_prefix = strncmp(suggestion->typed, candidate, typed_length) == 0;
    size_t distance = is_prefix ? 1 : edit_distance(suggestion->typed, typed_length, candidate, length);
    if (distance <= (length + 2) / 4 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
