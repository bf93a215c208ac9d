#include "cli/recording/parts.h"

#include "base/arena.h"
#include "cli/os/files.h"
#include "cli/os/signals.h"

#include <errno.h>
#include <stdlib.h>

static kt_status scan(FILE *file, cli_cursor *cursor, cli_chunk_visitor *visit, void *user)
{
    kt_scanner scanner = {0};
    kt_status status = KT_OK;
    char block[64 << 10];
    for (size_t size; status == KT_OK && (size = fread(block, 1, sizeof block, file)) > 0;) {
        cursor->offset += (int64_t)size;
        status = kt_scanner_feed(&scanner, block, size);
        for (kt_chunk chunk; status == KT_OK && kt_scanner_next(&scanner, false, &chunk);)
            status = visit(user, &chunk);
    }
    cursor->offset -= (int64_t)(scanner.bytes.size - scanner.next);
    cursor->has_met_damage |= scanner.damaged_bytes > 0;
    kt_scanner_free(&scanner);
    return status == KT_NOT_READY ? KT_OK : status;
}

kt_status cli_visit_part(const char *path, cli_cursor *cursor, cli_chunk_visitor *visit, void *user)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return errno == ENOENT ? KT_OK : kt_fail(KT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    bool is_placed = fseeko(file, cursor->offset, SEEK_SET) == 0;
    kt_status status = is_placed ? scan(file, cursor, visit, user) : KT_OK;
    if (!is_placed || ferror(file))
        status = kt_fail(KT_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
    (void)fclose(file);
    return status;
}

typedef struct visitor {
    cli_chunk_visitor *visit;
    void *user;
} visitor;

static kt_status visit_whole_part(void *user, const char *path)
{
    const visitor *visitor = user;
    return cli_visit_part(path, &(cli_cursor){0}, visitor->visit, visitor->user);
}

kt_status cli_visit_parts(const char *folder, cli_chunk_visitor *visit, void *user)
{
    return kt_list_folder(folder, visit_whole_part, &(visitor){visit, user});
}

typedef struct part {
    const char *path;
    size_t place; /* in name order, which is each stream's own */
    cli_file_facts facts;
} part;

typedef struct listing {
    KT_ARRAY(part) parts;
    kt_arena paths;
} listing;

static kt_status list_part(void *user, const char *path)
{
    listing *listing = user;
    part part = {kt_arena_copy(&listing->paths, path, strlen(path)), listing->parts.count, cli_examine_file(path)};
    return part.path && kt_array_push(&listing->parts, part) ? KT_OK : kt_fail_memory();
}

static int newest_first(const void *left, const void *right)
{
    const part *one = left;
    const part *other = right;
    if (one->facts.modified_ns != other->facts.modified_ns)
        return one->facts.modified_ns > other->facts.modified_ns ? -1 : 1;
    return one->place > other->place ? -1 : 1;
}

void cli_prune_parts(const char *folder, int64_t ring_bytes)
{
    listing listing = {0};
    if (kt_list_folder(folder, list_part, &listing) == KT_OK && listing.parts.count) {
        qsort(listing.parts.items, listing.parts.count, sizeof(part), newest_first);
        int64_t newer_bytes = 0;
        KT_EACH(part, &listing.parts) {
            /* A file that ends later may begin earlier, so the margin leaves the exact choice to the join. */
            if (newer_bytes / 2 >= ring_bytes && !kt_is_being_written(part->path))
                kt_remove_file(part->path);
            newer_bytes += part->facts.size;
        }
    }
    kt_array_free(&listing.parts);
    kt_arena_free(&listing.paths);
}

cli_origin cli_origin_of(kt_decoder *decoder, const kt_chunk *chunk)
{
    cli_origin origin = {0};
    kt_trace *trace;
    if (kt_trace_create(NULL, &trace) != KT_OK)
        return origin;
    if (kt_decode_chunk(decoder, &chunk->header, chunk->bytes + KT_CHUNK_HEADER_SIZE, trace) == KT_OK &&
        trace->processes.count)
        origin = (cli_origin){trace->processes.items[0].id, trace->processes.items[0].wall_offset_ns};
    kt_trace_destroy(trace);
    return origin;
}

static kt_status read_process_id(void *id, const kt_chunk *chunk)
{
    kt_decoder decoder = {0};
    *(int64_t *)id = cli_origin_of(&decoder, chunk).process_id;
    kt_decoder_free(&decoder);
    return KT_NOT_READY;
}

typedef struct search {
    cli_writers writers;
    KT_ARRAY(int64_t) signalled; /* a process may have several streams */
    int signal;
} search;

static kt_status find_writer(void *user, const char *path)
{
    search *search = user;
    search->writers.parts++;
    int64_t id = 0;
    if (!kt_is_being_written(path) || cli_visit_part(path, &(cli_cursor){0}, read_process_id, &id) != KT_OK)
        return KT_OK;
    KT_EACH(known, &search->signalled)
        if (*known == id)
            return KT_OK;
    if (!cli_send_signal((pid_t)id, search->signal))
        return KT_OK;
    if (search->writers.running++ == 0)
        search->writers.first = id;
    return kt_array_push(&search->signalled, id) ? KT_OK : kt_fail_memory();
}

cli_writers cli_find_writers(const char *folder, int signal)
{
    search search = {.signal = signal};
    (void)kt_list_folder(folder, find_writer, &search);
    kt_array_free(&search.signalled);
    return search.writers;
}

static kt_status stop_at_process(void *wanted, const char *path)
{
    int64_t id = 0;
    (void)cli_visit_part(path, &(cli_cursor){0}, read_process_id, &id);
    return id == *(int64_t *)wanted ? KT_NOT_READY : KT_OK;
}

bool cli_has_part_of(const char *folder, int64_t process_id)
{
    return kt_list_folder(folder, stop_at_process, &process_id) == KT_NOT_READY;
}
