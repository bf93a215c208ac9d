#include "cli/recording/destination.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "cli/os/gzip.h"
#include "cli/shell/output.h"
#include "cli/shell/terminal.h"
#include "trace/earlier.h"
#include "trace/sink.h"

#include <inttypes.h>

#define PARTS_SUFFIX ".parts-"

bool cli_is_rank_of_job(void)
{
    return kt_process_rank() > 0 || (kt_process_rank() == 0 && kt_process_world_size() > 1);
}

static kt_status rename_with(cli_destination *destination, const char *pattern, const char *word)
{
    kt_insert_word(pattern, word, destination->pattern);
    return kt_expand_output_name(destination->pattern, destination->path);
}

static kt_status claim(cli_destination *destination, const char *pattern)
{
    /* A lock would not do for a job: one rank may end before the next starts, or be on another machine. */
    if (cli_is_rank_of_job() && !kt_pattern_has(pattern, 'r') && !kt_pattern_has(pattern, 'p'))
        KT_TRY(rename_with(destination, pattern, "%r"));
    KT_TRY(kt_make_folders_for(destination->path, false));
    kt_status status = cli_claim_file(&destination->claim, destination->path);
    if (status != KT_NOT_READY)
        return status;
    KT_TRY(rename_with(destination, pattern, "%h.%p"));
    cli_warn("%s, so this one writes %s", kt_last_error(), destination->path);
    return cli_claim_file(&destination->claim, destination->path);
}

/* Any other ending may be part of a pattern, or a habit of the user's own. */
static bool names_other_format(const char *path)
{
    static const cli_ending others[] = {{".json", true},   {".html", true},   {".md", true},  {".txt", true},
                                        {".csv", true},    {".sqlite", true}, {".db", true},  {".pftrace", true},
                                        {".folded", true}, {".prom", true},   {".pdf", true}, {".svg", true},
                                        {NULL, false}};
    return cli_format_of_name(path, others);
}

kt_status cli_destination_open(cli_destination *destination, const char *pattern)
{
    if (strcmp(pattern, "-") == 0 || strcmp(pattern, "/dev/stdout") == 0)
        return kt_fail(KT_ERROR_ARGUMENT, "the trace cannot go to stdout, which is the program's; name a file");
    KT_TRY(kt_expand_output_name(pattern, destination->path));
    if (kt_is_folder(destination->path) || pattern[strlen(pattern) - 1] == '/')
        return kt_fail(KT_ERROR_ARGUMENT, "cannot write %s: that is a folder; name a file in it", destination->path);
    if (names_other_format(pattern))
        return kt_fail(KT_ERROR_ARGUMENT,
                       "a recording is a .ktrace and %s suggests otherwise, so name another file; 'kerntime export' "
                       "and 'kerntime report' make other formats from it",
                       pattern);
    cli_file_facts facts = cli_examine_file(destination->path);
    destination->is_file = !facts.exists || facts.is_regular;
    kt_format(destination->pattern, sizeof destination->pattern, "%s", pattern);
    return destination->is_file ? claim(destination, pattern) : KT_OK;
}

kt_status cli_destination_check(const cli_destination *destination)
{
    if (!destination->is_file)
        return KT_OK;
    if (kt_is_being_written(destination->path))
        return kt_fail(KT_ERROR_ARGUMENT, "a running program is writing %s; name another file with -o",
                       destination->path);
    kt_output trial;
    KT_TRY(cli_destination_begin_save(destination, &trial));
    (void)kt_output_close(&trial, KT_NOT_READY);
    return KT_OK;
}

void cli_destination_begin_job(cli_destination *destination)
{
    if (!destination->is_file)
        return;
    int64_t count = (int64_t)kt_keep_stale_ranks(destination->pattern, destination->path, KT_ABSENT);
    char kept[KT_PATH_SIZE];
    if (cli_is_rank_of_job() && !kt_is_written_in_place(destination->path) &&
        kt_keep_trace(destination->path, kept) == KT_OK && kept[0] && kt_process_rank() == 0)
        cli_say("kept the earlier trace as %s", kept);
    if (count)
        cli_say("kept %" PRId64 " trace%s of an earlier job as NAME" KT_OLD_ENDING, count, count == 1 ? "" : "s");
}

kt_status cli_destination_begin_save(const cli_destination *destination, kt_output *output)
{
    const char *path = destination->path;
    KT_TRY(kt_output_open_as(output, path, KT_FILE_KTRACE, cli_kind_of_file));
    if (destination->is_taken)
        output->kept[0] = '\0'; /* it is this run's own, saved earlier */
    kt_status status = cli_names_gzip(path) ? cli_compress_file(&output->buffer.file, true) : KT_OK;
    return status == KT_OK ? KT_OK : kt_output_close(output, status);
}

kt_status cli_destination_end_save(cli_destination *destination, kt_output *output, kt_status status)
{
    KT_TRY(kt_output_close(output, status));
    destination->is_taken = true;
    if (output->kept[0])
        cli_say("kept the earlier trace as %s", output->kept);
    return KT_OK;
}

void cli_destination_close(cli_destination *destination)
{
    cli_release_claim(&destination->claim);
}

kt_status cli_make_parts_folder(const cli_destination *destination, char folder[KT_PATH_SIZE])
{
    char prefix[KT_PATH_SIZE];
    kt_format(prefix, sizeof prefix, "%s" PARTS_SUFFIX, destination->path);
    return cli_make_private_folder(destination->is_file ? prefix : NULL, folder);
}

typedef struct parts_search {
    char prefix[KT_PATH_SIZE];
    char *found;
    int64_t modified_ns;
} parts_search;

/* Any others were left by recordings that were killed. */
static kt_status keep_newest(void *user, const char *path)
{
    parts_search *search = user;
    if (strncmp(path, search->prefix, strlen(search->prefix)) != 0)
        return KT_OK;
    int64_t modified_ns = cli_examine_file(path).modified_ns;
    if (modified_ns > search->modified_ns) {
        search->modified_ns = modified_ns;
        kt_format(search->found, KT_PATH_SIZE, "%s", path);
    }
    return KT_OK;
}

bool cli_find_parts_of(const char *path, char folder[KT_PATH_SIZE])
{
    parts_search search = {.found = folder};
    kt_format(search.prefix, sizeof search.prefix, "%s%s" PARTS_SUFFIX, strchr(path, '/') ? "" : "./", path);
    char parent[KT_PATH_SIZE];
    const char *slash = strrchr(search.prefix, '/');
    kt_format(parent, sizeof parent, "%.*s/", slash ? (int)(slash - search.prefix) : 0, search.prefix);
    if (kt_list_folder(parent, keep_newest, &search) != KT_OK || !search.modified_ns)
        return false;
    return cli_is_claimed(path) || search.modified_ns > cli_examine_file(path).modified_ns;
}

void cli_name_kept(const cli_destination *destination, const char *word, unsigned number, char name[KT_PATH_SIZE])
{
    char numbered[32];
    kt_format(numbered, sizeof numbered, "%s-%u", word, number);
    kt_insert_word(destination->path, numbered, name);
}

unsigned cli_destination_keep(const cli_destination *destination, const char *word, unsigned first,
                              char name[KT_PATH_SIZE])
{
    for (unsigned number = first; destination->is_file; number++) {
        cli_name_kept(destination, word, number, name);
        if (!cli_examine_file(name).exists)
            return cli_link_file(destination->path, name) ? number : 0;
    }
    return 0;
}
