#include "base/diagnostics.h"

#include "base/hash.h"
#include "base/os/format.h"
#include "base/os/stderr.h"
#include "base/text.h"

static bool is_news(kt_diagnostics *diagnostics, kt_diagnostic id, const char *message)
{
    uint64_t hash = kt_hash_text(message) | 1;
    for (size_t i = 0; i < KT_COUNT(diagnostics->said[id]); i++) {
        uint64_t said = 0;
        if (atomic_compare_exchange_strong(&diagnostics->said[id][i], &said, hash))
            return true;
        if (said == hash)
            break;
    }
    return false;
}

void kt_diagnose(kt_diagnostics *diagnostics, kt_diagnostic id, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!is_news(diagnostics, id, message))
        return;
    if (diagnostics->log.write) {
        diagnostics->log.write(diagnostics->log.user, id, message);
        return;
    }
    if (!kt_has_stderr())
        return;
    kt_buffer line = {0};
    kt_put_printable(&line, message);
    (void)fprintf(stderr, "kerntime: %s\n", line.error ? "out of memory" : kt_buffer_text(&line));
    kt_buffer_free(&line);
}
