/* printf in the C locale, whichever one the program has chosen. */
#ifndef KT_BASE_OS_FORMAT_H
#define KT_BASE_OS_FORMAT_H

#include "base/status.h"

#include <stdarg.h>

/* As snprintf: both return the length of the whole text, which may be more than fitted. */
size_t kt_format(char *text, size_t size, const char *format, ...) KT_PRINTF(3);
size_t kt_vformat(char *text, size_t size, const char *format, va_list arguments) __attribute__((format(printf, 3, 0)));

/* As strtod. */
double kt_parse_real(const char *text, char **end);

#endif
