#include "base/buffer.h"
#include "import/names.h"

#include <setjmp.h>
#include <stdlib.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-*): these are the C++ runtime's, whose header is for C++ only */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);
int __gcclibcxx_demangle_callback(const char *name, void (*take)(const char *, size_t, void *), void *user);
/* NOLINTEND(*-reserved-identifier,cert-*) */

#ifdef KT_HAS_DEMANGLE_CALLBACK
typedef struct collector {
    kt_buffer *text;
    jmp_buf too_long;
} collector;

static void collect(const char *part, size_t size, void *user)
{
    collector *collector = user;
    if (collector->text->size + size > KT_TEXT_LIMIT)
        longjmp(collector->too_long, 1);
    kt_put_bytes(collector->text, part, size);
}

/* A name may refer back to its own parts, so 200 bytes can stand for gigabytes. This form of the demangler allocates
 * nothing, and so can be abandoned midway. */
static bool put_demangled(kt_buffer *text, const char *name)
{
    collector collector = {.text = text};
    if (setjmp(collector.too_long))
        return false;
    return __gcclibcxx_demangle_callback(name, collect, &collector) == 0;
}
#else
static bool put_demangled(kt_buffer *text, const char *name)
{
    int status;
    char *readable = __cxa_demangle(name, NULL, NULL, &status);
    if (readable)
        kt_put(text, readable);
    free(readable);
    return status == 0 && text->size <= KT_TEXT_LIMIT;
}
#endif

static void put_replacing(kt_buffer *out, const char *text, const char *old, const char *new)
{
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        kt_put_bytes(out, text, (size_t)(found - text));
        kt_put(out, new);
    }
    kt_put(out, text);
}

/* GCC's demangler knows bfloat16 only from version 13. A built-in type that no kernel uses can stand in for it. */
static bool put_demangled_with_bfloat(kt_buffer *text, const char *name)
{
    kt_buffer mangled = {0};
    kt_buffer readable = {0};
    put_replacing(&mangled, name, "DF16b", "Dd");
    bool is_read = put_demangled(&readable, kt_buffer_text(&mangled));
    put_replacing(text, kt_buffer_text(&readable), "decimal64", "__bf16");
    is_read &= !readable.error;
    kt_buffer_free(&mangled);
    kt_buffer_free(&readable);
    return is_read;
}

static uint32_t demangle(kt_tables *tables, uint32_t name)
{
    kt_buffer text = {0};
    const char *mangled = kt_string(tables, name);
    if (kt_starts_with(mangled, "_Z") &&
        (strstr(mangled, "DF16b") ? put_demangled_with_bfloat : put_demangled)(&text, mangled) && !text.error) {
        const char *readable = kt_buffer_text(&text);
        const char *suffix = strstr(readable, " [clone .kd]"); /* ROCm names a kernel by its descriptor's symbol */
        name = kt_intern(&tables->strings, readable, suffix ? (size_t)(suffix - readable) : text.size);
    }
    kt_buffer_free(&text);
    return name;
}

kt_status kt_demangle_strings(kt_tables *tables, kt_renaming *renaming)
{
    if (!kt_array_resize(renaming, kt_interner_count(&tables->strings)))
        return kt_fail_memory();
    for (uint32_t name = 0; name < renaming->count; name++)
        if ((renaming->items[name] = demangle(tables, name)) == KT_NONE)
            return kt_fail_memory();
    return KT_OK;
}

kt_status kt_demangle_operations(kt_trace *trace)
{
    kt_renaming renaming = {0};
    kt_status status = kt_demangle_strings(&trace->tables, &renaming);
    if (status == KT_OK)
        kt_rename_operations(trace, 0, &renaming);
    kt_array_free(&renaming);
    return status;
}
