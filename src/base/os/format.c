#include "base/os/format.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

/* glibc and musl hand out one static object for "C", so this neither allocates nor fails there. */
static locale_t enter_c_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t previous)
{
    if (previous)
        freelocale(uselocale(previous));
}

size_t kt_vformat(char *text, size_t size, const char *format, va_list arguments)
{
    locale_t previous = enter_c_locale();
    int length = vsnprintf(text, size, format, arguments);
    leave_c_locale(previous);
    if (length < 0 && size)
        text[0] = '\0';
    return length < 0 ? 0 : (size_t)length;
}

size_t kt_format(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = kt_vformat(text, size, format, arguments);
    va_end(arguments);
    return length;
}

double kt_parse_real(const char *text, char **end)
{
    locale_t previous = enter_c_locale();
    double value = strtod(text, end);
    leave_c_locale(previous);
    return value;
}
