#include "analysis/options.h"

#include <string.h>

#include "base/text.h"

/* Only the latest star is ever retried, which is enough and keeps the time to the product of the lengths. */
bool kt_glob_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        const char *literal = pattern + (pattern[0] == '\\' && pattern[1]);
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?') {
            pattern++;
            kt_utf8_next(&text);
        } else if (*literal == *text) {
            pattern = literal + 1;
            text++;
        } else if (after_star) {
            pattern = after_star;
            kt_utf8_next(&retry);
            text = retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

bool kt_is_named(const char *pattern, const char *name)
{
    return !strcmp(pattern, name) || kt_glob_matches(pattern, name);
}
