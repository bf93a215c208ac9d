#include "base/status.h"

#include "base/os/format.h"

#include <string.h>

#define QUOTE(token) #token
#define VERSION(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

static _Thread_local char last_error[1024];

const char *kt_version(void)
{
    return VERSION(KT_VERSION_MAJOR, KT_VERSION_MINOR, KT_VERSION_PATCH);
}

const char *kt_status_name(kt_status status)
{
    static const char *const names[] = {
        [KT_OK] = "ok",
        [KT_NOT_READY] = "not ready",
        [KT_ERROR_ARGUMENT] = "invalid argument",
        [KT_ERROR_MEMORY] = "out of memory",
        [KT_ERROR_IO] = "input or output failed",
        [KT_ERROR_FORMAT] = "malformed input",
        [KT_ERROR_LIMIT] = "past a limit",
        [KT_ERROR_UNSUPPORTED] = "unsupported",
        [KT_ERROR_DRIVER] = "driver failure",
        [KT_ERROR_OPEN_SCOPE] = "a scope is open",
        [KT_ERROR_UNRESOLVED] = "unresolved queries",
        [KT_ERROR_CALLBACK] = "a callback failed",
    };
    return (size_t)status < KT_COUNT(names) ? names[status] : "unknown status";
}

const char *kt_last_error(void)
{
    return last_error;
}

void kt_set_error(const char *format, ...)
{
    char message[sizeof last_error];
    va_list arguments;
    va_start(arguments, format);
    size_t length = kt_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, KT_MIN(length + 1, sizeof message));
}

kt_status kt_read_desc(void *into, size_t size, const void *desc)
{
    memset(into, 0, size);
    if (!desc)
        return KT_OK;
    size_t given;
    memcpy(&given, desc, sizeof given);
    if (given < sizeof given)
        return kt_fail(KT_ERROR_ARGUMENT, "a desc's size is not set: build it with KT_DESC, or set size to its sizeof");
    memcpy(into, desc, KT_MIN(given, size));
    return KT_OK;
}
