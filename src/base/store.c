#include "base/store.h"

#include "base/hash.h"
#include "base/os/aside.h"
#include "base/os/format.h"
#include "base/os/process.h"

#include <inttypes.h>
#include <stdlib.h>

#define VERSION 1

typedef enum header {
    HEADER_OURS,
    HEADER_NEWER,
    HEADER_FOREIGN,
} header;

typedef struct lines {
    char *next, *end;
    size_t damaged_count;
} lines;

kt_status kt_cache_path(const char *name, char path[KT_PATH_SIZE])
{
    const char *cache = kt_environment("XDG_CACHE_HOME");
    const char *home = kt_environment("HOME");
    if (cache && cache[0] == '/')
        kt_format(path, KT_PATH_SIZE, "%s/kerntime/%s", cache, name);
    else if (home)
        kt_format(path, KT_PATH_SIZE, "%s/.cache/kerntime/%s", home, name);
    else
        return kt_fail(KT_ERROR_IO, "there is no cache folder: set XDG_CACHE_HOME or HOME");
    return KT_OK;
}

static kt_status locate(const kt_store *store, char path[KT_PATH_SIZE])
{
    if (!store->path)
        return kt_cache_path(store->kind, path);
    kt_format(path, KT_PATH_SIZE, "%s", store->path);
    return KT_OK;
}

/* The next line that is not blank, without the white space that an editor may have left at its end. */
static char *next_line(lines *lines)
{
    while (lines->next < lines->end) {
        char *line = lines->next;
        char *end = line;
        while (end < lines->end && *end != '\n' && *end != '\r')
            end++;
        lines->next = end < lines->end ? end + 1 : end;
        while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
            end--;
        *end = '\0';
        if (end > line)
            return line;
    }
    return NULL;
}

static header read_header(const kt_store *store, lines *lines)
{
    char start[32];
    size_t length = kt_format(start, sizeof start, "kerntime-%s ", store->kind);
    const char *line = next_line(lines);
    if (!line)
        return HEADER_OURS;
    line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (strncmp(line, start, length) != 0)
        return HEADER_FOREIGN;
    return strtol(line + length, NULL, 10) > VERSION ? HEADER_NEWER : HEADER_OURS;
}

/* The next sound entry as "key<tab>value". */
static const char *next_entry(lines *lines)
{
    for (char *line; (line = next_line(lines)); lines->damaged_count++) {
        char *entry;
        uint32_t checksum = (uint32_t)strtoul(line, &entry, 16);
        if (*entry++ == '\t' && strchr(entry, '\t') && checksum == kt_crc32c(entry, strlen(entry)))
            return entry;
    }
    return NULL;
}

/* A key is stored with its tab after it, and with the bytes that would break a line as %XX. */
static void put_key(kt_buffer *out, const char *key)
{
    for (; *key; key++) {
        if (*key >= ' ' && *key <= '~' && *key != '%')
            kt_put_char(out, *key);
        else
            kt_print(out, "%%%02X", (unsigned char)*key);
    }
    kt_put_char(out, '\t');
}

bool kt_store_find(const kt_store *store, char *text, size_t size, const char *key, kt_buffer *value)
{
    lines lines = {text, text + size, 0};
    header header = read_header(store, &lines);
    kt_buffer wanted = {0};
    put_key(&wanted, key);
    const char *found = NULL;
    for (const char *entry; header != HEADER_NEWER && !wanted.error && (entry = next_entry(&lines));)
        if (strncmp(entry, wanted.bytes, wanted.size) == 0)
            found = entry + wanted.size;
    if (found)
        kt_put(value, found);
    kt_buffer_free(&wanted);
    if (header != HEADER_OURS || lines.damaged_count)
        kt_diagnose(store->diagnostics, KT_DIAGNOSTIC_OUTPUT, "the %s file %s %s", store->kind, store->path,
                    header == HEADER_NEWER ? "is from a newer kerntime, and is ignored"
                                           : "is damaged; what cannot be read is ignored, and measured again");
    return found && !value->error;
}

bool kt_store_get(const kt_store *store, const char *key, kt_buffer *value)
{
    char path[KT_PATH_SIZE];
    if (locate(store, path) != KT_OK || kt_file_size(path) <= 0)
        return false;
    kt_buffer text = {0};
    bool is_found = false;
    if (kt_read_file(path, KT_STORE_LIMIT, &text) == KT_OK && text.size)
        is_found = kt_store_find(&(kt_store){store->kind, path, store->diagnostics}, text.bytes, text.size, key, value);
    else
        kt_diagnose(store->diagnostics, KT_DIAGNOSTIC_OUTPUT, "the %s file is ignored: %s", store->kind,
                    kt_last_error());
    kt_buffer_free(&text);
    return is_found;
}

static void put_entry(kt_buffer *out, const char *entry)
{
    kt_print(out, "%08" PRIx32 "\t%s\n", kt_crc32c(entry, strlen(entry)), entry);
}

static kt_status rewrite(const kt_store *store, const char *path, lines lines, kt_buffer *added, size_t key_size)
{
    header header = read_header(store, &lines);
    if (header == HEADER_NEWER)
        return kt_fail(KT_ERROR_UNSUPPORTED, "%s is from a newer kerntime, and is left as it is", path);
    const char *entry = next_entry(&lines);
    if (header == HEADER_FOREIGN && store->path && !entry)
        return kt_fail(KT_ERROR_FORMAT, "%s is not a %s file, and is left as it is", path, store->kind);
    kt_output output;
    KT_TRY(kt_output_open(&output, path));
    kt_print(&output.buffer, "kerntime-%s %d\n", store->kind, VERSION);
    for (; entry; entry = next_entry(&lines))
        if (strncmp(entry, added->bytes, key_size) != 0)
            put_entry(&output.buffer, entry);
    put_entry(&output.buffer, kt_buffer_text(added));
    return kt_output_close(&output, KT_OK);
}

typedef struct putting {
    const kt_store *store;
    const char *key, *value;
} putting;

static kt_status put(void *user)
{
    const putting *putting = user;
    const kt_store *store = putting->store;
    char path[KT_PATH_SIZE];
    kt_folder_lock lock;
    KT_TRY(locate(store, path));
    KT_TRY(kt_make_folders_for(path, !store->path));
    KT_TRY(kt_lock_folder_of(path, 10 * KT_SECOND, &lock));
    kt_buffer text = {0};
    kt_buffer added = {0};
    put_key(&added, putting->key);
    size_t key_size = added.size;
    kt_put(&added, putting->value);
    kt_status status = kt_buffer_finish(&added);
    if (status == KT_OK && kt_file_size(path) > 0)
        status = kt_read_file(path, KT_STORE_LIMIT, &text);
    if (status == KT_OK)
        status = rewrite(store, path, (lines){text.bytes, text.size ? text.bytes + text.size : text.bytes, 0}, &added,
                         key_size);
    kt_unlock_folder(&lock);
    kt_buffer_free(&text);
    kt_buffer_free(&added);
    return status;
}

kt_status kt_store_put(const kt_store *store, const char *key, const char *value)
{
    return kt_run_aside(put, &(putting){store, key, value});
}
