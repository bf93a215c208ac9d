#include "trace/earlier.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "trace/decoder.h"
#include "trace/sink.h"

#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>

#define FAILED_ENDING ".failed" KT_OLD_ENDING
#define GZIP_MARKER "\x1f\x8b"

/* A stream's first chunk has no events, and only its process. */
#define FIRST_CHUNK_LIMIT 4096

/* A gzipped trace that `record` wrote has stored blocks, so its first chunk can be read as it is. Returns what
 * follows the header, or null. */
static const char *read_first_header(const char *path, char start[FIRST_CHUNK_LIMIT], kt_chunk_header *header)
{
    size_t size = kt_file_size(path) > 0 ? kt_read_start(path, start, FIRST_CHUNK_LIMIT) : 0;
    const char *marker = memmem(start, size, KT_CHUNK_MARKER, KT_CHUNK_MARKER_SIZE);
    bool is_good = marker && marker + KT_CHUNK_HEADER_SIZE <= start + size &&
                   kt_chunk_header_read((const unsigned char *)marker, header);
    return is_good ? marker + KT_CHUNK_HEADER_SIZE : NULL;
}

static bool is_of_failed_run(const char *path)
{
    char start[FIRST_CHUNK_LIMIT];
    kt_chunk_header header;
    return read_first_header(path, start, &header) && (header.flags & KT_CHUNK_FAILED);
}

void kt_mark_failed_run(const char *path)
{
    unsigned char bytes[KT_CHUNK_HEADER_SIZE];
    kt_chunk_header header;
    FILE *file = fopen(path, "r+be");
    if (!file)
        return;
    if (fread(bytes, sizeof bytes, 1, file) == 1 && kt_chunk_header_read(bytes, &header) &&
        fseek(file, 0, SEEK_SET) == 0) {
        header.flags |= KT_CHUNK_FAILED;
        kt_chunk_header_write(&header, bytes);
        (void)fwrite(bytes, sizeof bytes, 1, file);
    }
    (void)fclose(file);
}

static bool is_trace(const char *path)
{
    char start[FIRST_CHUNK_LIMIT] = "";
    kt_chunk_header header;
    bool has_header = read_first_header(path, start, &header);
    if (strncmp(start, GZIP_MARKER, strlen(GZIP_MARKER)) == 0)
        return has_header || strstr(path, ".ktrace.gz");
    return memcmp(start, KT_CHUNK_MARKER, KT_CHUNK_MARKER_SIZE) == 0;
}

kt_status kt_check_trace_name(const char *path)
{
    if (kt_file_size(path) <= 0 || is_trace(path))
        return KT_OK;
    return kt_fail(KT_ERROR_ARGUMENT, "%s is not a .ktrace, so a trace may not replace it; name another file", path);
}

/* What a trace says of its first process. */
typedef struct origin {
    int64_t run, rank, job_size;
    bool is_gzipped;
} origin;

static origin origin_of(const char *path)
{
    origin origin = {KT_ABSENT, KT_ABSENT, KT_ABSENT, false};
    char start[FIRST_CHUNK_LIMIT] = "";
    kt_chunk_header header;
    const char *body = read_first_header(path, start, &header);
    kt_trace *trace;
    if (!body || header.packed_size >= (size_t)(start + sizeof start - body) || kt_trace_create(NULL, &trace) != KT_OK)
        return origin;
    kt_decoder decoder = {0};
    if (kt_decode_chunk(&decoder, &header, body, trace) == KT_OK && trace->processes.count) {
        const kt_process *process = &trace->processes.items[0];
        origin.run = kt_detail_integer(&trace->tables, process->detail, KT_KEY_RUN);
        origin.rank = process->rank;
        origin.job_size = kt_detail_integer(&trace->tables, process->detail, KT_KEY_WORLD_SIZE);
        origin.is_gzipped = body != start + KT_CHUNK_HEADER_SIZE;
    }
    kt_decoder_free(&decoder);
    kt_trace_destroy(trace);
    return origin;
}

int64_t kt_run_of_trace(const char *path)
{
    origin origin = origin_of(path);
    return origin.is_gzipped ? KT_ABSENT : origin.run;
}

kt_status kt_name_kept_trace(const char *path, char kept[KT_PATH_SIZE])
{
    kept[0] = '\0';
    if (kt_file_size(path) <= 0)
        return KT_OK;
    char real[KT_PATH_SIZE];
    KT_TRY(kt_follow_links(path, real));
    kt_format(kept, KT_PATH_SIZE, "%s" KT_OLD_ENDING, real);
    if (is_of_failed_run(real) && kt_file_size(kept) > 0 && !is_of_failed_run(kept))
        kt_format(kept, KT_PATH_SIZE, "%s" FAILED_ENDING, real);
    if (kt_check_trace_name(kept) != KT_OK)
        return kt_fail(KT_ERROR_ARGUMENT, "%s cannot be kept as %s, which is not a .ktrace; move one of them", path,
                       kept);
    return KT_OK;
}

kt_status kt_keep_trace(const char *path, char kept[KT_PATH_SIZE])
{
    char real[KT_PATH_SIZE];
    KT_TRY(kt_follow_links(path, real));
    KT_TRY(kt_name_kept_trace(path, kept));
    return kept[0] ? kt_rename_file(real, kept) : KT_OK;
}

static bool keep_if_finished_trace(const char *path)
{
    char kept[KT_PATH_SIZE];
    return is_trace(path) && !kt_is_being_written(path) && kt_keep_trace(path, kept) == KT_OK;
}

static void put_literal(kt_buffer *wildcards, char character)
{
    if (strchr("*?[\\", character))
        kt_put_char(wildcards, '\\');
    kt_put_char(wildcards, character);
}

void kt_name_file_beside(const char *path, uint32_t writer, char name[KT_PATH_SIZE])
{
    char word[16];
    kt_format(word, sizeof word, "%08" PRIx32, writer);
    kt_insert_word(path, word, name);
}

/* The run in the files tells them from a user's own run.20260131.ktrace. */
kt_status kt_visit_files_beside(const char *path, int64_t run, kt_status (*visit)(void *user, const char *path),
                                void *user)
{
    if (run == KT_ABSENT)
        return KT_OK;
    kt_buffer literal = {0};
    for (const char *next = path; *next; next++)
        put_literal(&literal, *next);
    char wildcards[KT_PATH_SIZE];
    kt_insert_word(kt_buffer_text(&literal), "????????", wildcards);
    kt_buffer_free(&literal);
    glob_t found = {0};
    kt_status status = KT_OK;
    if (glob(wildcards, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && status == KT_OK; i++)
            if (kt_run_of_trace(found.gl_pathv[i]) == run)
                status = visit(user, found.gl_pathv[i]);
    globfree(&found);
    return status;
}

static kt_status keep_file_beside(void *unused, const char *path)
{
    (void)unused;
    keep_if_finished_trace(path);
    return KT_OK;
}

void kt_keep_files_beside(const char *path, int64_t run)
{
    (void)kt_visit_files_beside(path, run, keep_file_beside, NULL);
}

/* Whether the pattern can give the path for a rank from `lowest` to `highest`, on any host and in any process. */
// NOLINTNEXTLINE(misc-no-recursion): once for each %h
static bool gives(const char *pattern, const char *path, long lowest, long highest)
{
    for (; *pattern; pattern++) {
        int code = pattern[0] == '%' && pattern[1] && strchr("hpr%", pattern[1]) ? *++pattern : 0;
        if (code == 'h') {
            while (*path && *path != '/')
                if (gives(pattern + 1, ++path, lowest, highest))
                    return true;
            return false;
        }
        if (code == 'r' || code == 'p') {
            char *end;
            long number = strtol(path, &end, 10);
            if (!isdigit((unsigned char)*path) || (code == 'r' && (number < lowest || number > highest)))
                return false;
            path = end;
        } else if (*path++ != *pattern) {
            return false;
        }
    }
    return !*path;
}

static void find_all(const char *pattern, glob_t *found)
{
    kt_buffer wildcards = {0};
    for (const char *next = pattern; *next; next++) {
        int code = next[0] == '%' && next[1] && strchr("hpr%", next[1]) ? *++next : 0;
        if (code && code != '%')
            kt_put_char(&wildcards, '*');
        else
            put_literal(&wildcards, *next);
    }
    if (glob(kt_buffer_text(&wildcards), GLOB_NOSORT, NULL, found) != 0)
        found->gl_pathc = 0;
    kt_buffer_free(&wildcards);
}

/* Names alone decide, since a rank of this job may have ended before this one began. */
static size_t keep_by_name(const char *pattern, const glob_t *found, const char *own_path, int rank, int size)
{
    bool minds_moved = size > 1 && kt_pattern_has(pattern, 'h');
    size_t count = 0;
    for (size_t i = 0; i < found->gl_pathc; i++) {
        const char *path = found->gl_pathv[i];
        bool is_another_ranks = gives(pattern, path, 0, rank - 1) || gives(pattern, path, rank + 1, size - 1);
        bool is_stale = gives(pattern, path, rank, rank) ? minds_moved : !rank && gives(pattern, path, size, INT32_MAX);
        count += is_stale && !is_another_ranks && strcmp(path, own_path) != 0 && keep_if_finished_trace(path);
    }
    return count;
}

static origin origin_of_earlier(const char *pattern, const char *path, int64_t run)
{
    origin found = gives(pattern, path, 0, INT32_MAX) ? origin_of(path) : (origin){.rank = KT_ABSENT};
    if ((run != KT_ABSENT && found.run == run) || (found.rank >= 0 && kt_is_being_written(path)))
        found.rank = KT_ABSENT;
    return found;
}

static bool is_rank_running(const char *pattern, const glob_t *found, int rank)
{
    for (size_t i = 0; i < found->gl_pathc; i++) {
        const char *path = found->gl_pathv[i];
        if (gives(pattern, path, 0, INT32_MAX) && kt_is_being_written(path) && origin_of(path).rank == rank)
            return true;
    }
    return false;
}

/* Where names cannot tell, a rank that finds a trace of its own number knows that a job ran here before, and takes all
 * of that job away. Traces of rank 0 alone are repeated runs: a batch script is rank 0 too. */
static size_t keep_earlier_job(const char *pattern, const glob_t *found, int rank, int64_t run)
{
    if (is_rank_running(pattern, found, rank))
        return 0; /* so this is not its first process, and the finished traces may be its others' */
    origin own = {.rank = KT_ABSENT};
    bool was_job = false;
    for (size_t i = 0; i < found->gl_pathc; i++) {
        origin earlier = origin_of_earlier(pattern, found->gl_pathv[i], run);
        own = earlier.rank == rank ? earlier : own;
        was_job |= earlier.rank > 0;
    }
    size_t count = 0;
    for (size_t i = 0; i < found->gl_pathc && was_job && own.rank == rank; i++) {
        origin earlier = origin_of_earlier(pattern, found->gl_pathv[i], run);
        count += earlier.rank >= 0 && earlier.job_size == own.job_size && keep_if_finished_trace(found->gl_pathv[i]);
    }
    return count;
}

size_t kt_keep_stale_ranks(const char *pattern, const char *own_path, int64_t run)
{
    int rank = kt_process_rank();
    int size = rank < 0 ? 1 : kt_process_world_size();
    bool has_process_id = kt_pattern_has(pattern, 'p');
    bool names_tell = size > 0 && !has_process_id;
    if (has_process_id ? rank < 0 : !kt_pattern_has(pattern, 'r'))
        return 0;
    if (names_tell && rank > 0 && !kt_pattern_has(pattern, 'h'))
        return 0;
    glob_t found = {0};
    find_all(pattern, &found);
    size_t count = names_tell ? keep_by_name(pattern, &found, own_path, KT_MAX(rank, 0), size)
                              : keep_earlier_job(pattern, &found, rank, run);
    globfree(&found);
    return count;
}
