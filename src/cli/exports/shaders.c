#include "cli/exports/shaders.h"

#include "base/os/file.h"
#include "base/os/format.h"
#include "base/text.h"
#include "cli/shell/terminal.h"

#include <stdlib.h>

/* With a number and an ending, it stays under the 255 bytes that file systems allow. */
#define STEM_LIMIT 200
#define ENDING_LIMIT 16

/* Their text is the trace's, so equal texts have equal addresses. */
typedef struct piece {
    const char *shader, *digits;
    int64_t offset;
} piece;

typedef struct use {
    const char *shader, *name, *stage;
} use;

typedef struct exporter {
    KT_ARRAY(piece) pieces; /* by shader and offset */
    KT_ARRAY(use) uses;
    kt_map seen;  /* the uses */
    kt_map taken; /* how many files want each name */
    kt_buffer code, present;
    size_t damaged_count, file_count;
} exporter;

static bool take_mark(exporter *own, const kt_trace *trace, const kt_event *mark)
{
    const char *shader = kt_detail_text(&trace->tables, mark->detail, KT_KEY_SHADER);
    const char *digits = kt_detail_text(&trace->tables, mark->detail, KT_KEY_CODE);
    const char *stage = kt_detail_text(&trace->tables, mark->detail, KT_KEY_STAGE);
    if (shader && digits)
        return kt_array_push(&own->pieces, (piece){shader, digits, mark->value});
    use used = {shader, kt_event_name(trace, mark), stage};
    uint64_t key = kt_hash_bytes(&used, sizeof used);
    return !shader || !stage || kt_map_get(&own->seen, key) ||
           (kt_map_put(&own->seen, key, 1) && kt_array_push(&own->uses, used));
}

static kt_status take_shard(void *user, const kt_shard *shard)
{
    KT_EACH(mark, &shard->trace->marks)
        if (mark->kind == KT_EVENT_SHADER && kt_is_own(mark) && !take_mark(user, shard->trace, mark))
            return kt_fail_memory();
    return KT_OK;
}

/* Code */

static int by_place(const void *a, const void *b)
{
    const piece *left = a;
    const piece *right = b;
    int order = strcmp(left->shader, right->shader);
    return order ? order : (left->offset > right->offset) - (left->offset < right->offset);
}

static int value_of(char digit)
{
    return (digit <= '9' ? digit - '0' : digit - 'a' + 10) & 15;
}

/* Into own->code. False if the trace has lost some of it. Several processes may each have written the same pieces. */
static bool assemble(exporter *own, const char *shader)
{
    size_t low = 0;
    for (size_t high = own->pieces.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(own->pieces.items[middle].shader, shader) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    kt_buffer *code = &own->code;
    kt_buffer_clear(code);
    for (size_t i = low; i < own->pieces.count && !strcmp(own->pieces.items[i].shader, shader); i++) {
        const char *next = own->pieces.items[i].offset == (int64_t)code->size ? own->pieces.items[i].digits : "";
        for (; next[0] && next[1]; next += 2)
            kt_put_char(code, (char)(value_of(next[0]) << 4 | value_of(next[1])));
    }
    return code->size && !code->error && kt_hash_bytes(code->bytes, code->size) == strtoull(shader, NULL, 16);
}

/* Files */

/* A name may hold any bytes. It must not leave the folder, hide, pass for an option or drive a terminal. */
static void copy_safely(char *into, const char *name, size_t limit)
{
    const char *end = name + kt_utf8_prefix(name, limit);
    for (const char *next = name; next < end;) {
        const char *start = next;
        uint32_t character = kt_utf8_next(&next);
        bool is_unsafe = character < ' ' || (character >= 0x7f && character < 0xa0) || character == '/' ||
                         character == KT_REPLACEMENT_CHARACTER || (start == name && (*name == '.' || *name == '-'));
        size_t size = is_unsafe ? 1 : (size_t)(next - start);
        into = (char *)memcpy(into, is_unsafe ? "_" : start, size) + size;
    }
    memcpy(into, *name ? "" : "_", *name ? 1 : 2);
}

/* Different code under one name is numbered from the second on. */
static kt_status path_of(exporter *own, const use *used, const char *folder, char path[KT_PATH_SIZE])
{
    char stem[STEM_LIMIT + 1];
    char ending[ENDING_LIMIT + 1];
    copy_safely(stem, used->name, STEM_LIMIT);
    copy_safely(ending, used->stage, ENDING_LIMIT);
    size_t size = kt_format(path, KT_PATH_SIZE, "%s/%s.%s", folder, stem, ending);
    uint64_t key = kt_hash_text(path);
    uint64_t number = kt_map_get(&own->taken, key);
    for (number += !number; kt_map_get(&own->taken, kt_hash_text(path)) && size < KT_PATH_SIZE;)
        size = kt_format(path, KT_PATH_SIZE, "%s/%s.%llu.%s", folder, stem, (unsigned long long)++number, ending);
    if (size >= KT_PATH_SIZE)
        return kt_fail(KT_ERROR_LIMIT, "the folder's path is too long");
    bool is_noted = kt_map_put(&own->taken, kt_hash_text(path), 1) && kt_map_put(&own->taken, key, number);
    return is_noted ? KT_OK : kt_fail_memory();
}

/* The user may have edited what an earlier export wrote. */
static kt_status check_file(exporter *own, const char *path)
{
    if (kt_file_size(path) < 0 && !kt_is_written_in_place(path) && !kt_is_folder(path))
        return KT_OK;
    kt_buffer_clear(&own->present);
    bool is_same = kt_file_size(path) == (int64_t)own->code.size &&
                   kt_read_file(path, own->code.size, &own->present) == KT_OK && own->present.size == own->code.size &&
                   !memcmp(own->present.bytes, own->code.bytes, own->code.size);
    return is_same ? KT_OK : kt_fail(KT_ERROR_ARGUMENT, "%s is there already, and differs; name another folder", path);
}

static kt_status write_file(exporter *own, const char *path)
{
    kt_output output;
    KT_TRY(kt_make_folders_for(path, false));
    KT_TRY(kt_output_open(&output, path));
    kt_put_bytes(&output.buffer, own->code.bytes, own->code.size);
    own->file_count++;
    return kt_output_close(&output, KT_OK);
}

static kt_status visit_files(exporter *own, const char *folder, kt_status (*visit)(exporter *own, const char *path))
{
    kt_map_clear(&own->taken);
    own->damaged_count = 0;
    KT_EACH(used, &own->uses) {
        char path[KT_PATH_SIZE];
        if (!assemble(own, used->shader)) {
            own->damaged_count++;
            continue;
        }
        KT_TRY(path_of(own, used, folder, path));
        KT_TRY(visit(own, path));
    }
    return KT_OK;
}

static kt_status export(exporter *own, const kt_source *source, kt_progress progress, const char *folder)
{
    KT_TRY(kt_visit_shards(source, progress, take_shard, own));
    if (!own->uses.count)
        return kt_fail(KT_ERROR_ARGUMENT, "the trace has no shaders; record a Vulkan or OpenGL program with --shaders");
    if (own->pieces.count)
        qsort(own->pieces.items, own->pieces.count, sizeof *own->pieces.items, by_place);
    KT_TRY(visit_files(own, folder, check_file));
    KT_TRY(visit_files(own, folder, write_file));
    if (own->damaged_count)
        cli_warn("%zu of the shaders were left out, as the trace has lost some of their code", own->damaged_count);
    return KT_OK;
}

kt_status kt_export_shaders(const kt_source *source, kt_progress progress, const char *folder, size_t *file_count)
{
    exporter own = {0};
    kt_status status = export(&own, source, progress, folder);
    *file_count = own.file_count;
    kt_array_free(&own.pieces);
    kt_array_free(&own.uses);
    kt_map_free(&own.seen);
    kt_map_free(&own.taken);
    kt_buffer_free(&own.code);
    kt_buffer_free(&own.present);
    return status;
}
