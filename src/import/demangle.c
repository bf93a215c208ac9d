/* A name may refer back to its own parts, so 200 bytes can stand for gigabytes, and the demangler cannot be asked to
 * stop. It allocates nothing, so a jump leaves it when a name is too long. It runs on a thread for the stack's sake. */
#include "base/buffer.h"
#include "base/os/thread.h"
#include "import/names.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

typedef struct demangler {
    kt_tables *tables;
    kt_renaming *renaming;
    jmp_buf too_long;
    kt_buffer mangled, text, restored;
    bool is_out_of_memory;
} demangler;

static void collect(const char *part, size_t size, void *user)
{
    demangler *demangler = user;
    if (demangler->text.size + size > KT_TEXT_LIMIT)
        longjmp(demangler->too_long, 1);
    kt_put_bytes(&demangler->text, part, size);
}

static bool expand(demangler *demangler, const char *mangled)
{
    kt_buffer_clear(&demangler->text);
    if (setjmp(demangler->too_long))
        return false;
    return cplus_demangle_v3_callback(mangled, DMGL_PARAMS, collect, demangler);
}

static const char *replace(kt_buffer *room, const char *text, const char *old, const char *new)
{
    kt_buffer_clear(room);
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        kt_put_bytes(room, text, (size_t)(found - text));
        kt_put(room, new);
    }
    kt_put(room, text);
    return kt_buffer_text(room);
}

static uint32_t demangle(demangler *demangler, uint32_t name)
{
    const char *mangled = kt_string(demangler->tables, name);
    if (!kt_starts_with(mangled, "_Z"))
        return name;

    /* GCC's demangler knows bfloat16 only from version 13. A built-in type that no kernel uses can stand in for it. */
    bool has_bfloat = strstr(mangled, "DF16b");
    if (has_bfloat)
        mangled = replace(&demangler->mangled, mangled, "DF16b", "Dd");
    if (!expand(demangler, mangled))
        return name;
    const char *readable = kt_buffer_text(&demangler->text);
    if (has_bfloat)
        readable = replace(&demangler->restored, readable, "decimal64", "__bf16");
    const char *suffix = strstr(readable, " [clone .kd]"); /* ROCm names a kernel by its descriptor's symbol */
    size_t size = suffix ? (size_t)(suffix - readable) : strlen(readable);
    return size ? kt_intern(&demangler->tables->strings, readable, size) : KT_NONE;
}

static void *demangle_all(void *user)
{
    demangler *demangler = user;
    for (uint32_t name = 0; name < demangler->renaming->count; name++) {
        demangler->renaming->items[name] = demangle(demangler, name);
        demangler->is_out_of_memory |= demangler->renaming->items[name] == KT_NONE;
    }
    return NULL;
}

kt_status kt_demangle_strings(kt_tables *tables, kt_renaming *renaming)
{
    if (!kt_array_resize(renaming, kt_interner_count(&tables->strings)))
        return kt_fail_memory();
    demangler demangler = {.tables = tables, .renaming = renaming};
    pthread_t thread;
    kt_status status = kt_thread_start(&thread, demangle_all, &demangler);
    if (status == KT_OK)
        pthread_join(thread, NULL);
    kt_buffer_free(&demangler.mangled);
    kt_buffer_free(&demangler.text);
    kt_buffer_free(&demangler.restored);
    return demangler.is_out_of_memory ? kt_fail_memory() : status;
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
