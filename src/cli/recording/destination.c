#include "cli/recording/destination.h"

#include "base/os/format.h"
#include "base/os/process.h"
#include "cli/shell/terminal.h"
#include "trace/sink.h"

#define PARTS_SUFFIX ".parts-"

static bool tells_ranks_apart(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == 'r' || at[1] == 'p')
            return true;
    return false;
}

static kt_status rename_with(cli_destination *destination, const char *pattern, const char *word)
{
    char longer[KT_PATH_SIZE];
    kt_insert_word(pattern, word, longer);
    return kt_expand_output_name(longer, destination->path);
}

static kt_status claim(cli_destination *destination, const char *pattern)
{
    /* A lock would not do for a job: one rank may end before the next starts, or be on another machine. */
    if (kt_process_rank() >= 0 && (kt_process_rank() > 0 || kt_process_world_size() > 1) && !tells_ranks_apart(pattern))
        KT_TRY(rename_with(destination, pattern, "%r"));
    KT_TRY(kt_make_folders_for(destination->path, false));
    kt_status status = cli_claim_file(&destination->claim, destination->path);
    if (status != KT_NOT_READY)
        return status;
    KT_TRY(rename_with(destination, pattern, "%h.%p"));
    cli_warn("%s, so this one writes %s", kt_last_error(), destination->path);
    return cli_claim_file(&destination->claim, destination->path);
}

kt_status cli_destination_open(cli_destination *destination, const char *pattern)
{
    if (strcmp(pattern, "-") == 0 || strcmp(pattern, "/dev/stdout") == 0)
        return kt_fail(KT_ERROR_ARGUMENT, "the trace cannot go to stdout, which is the program's; name a file");
    KT_TRY(kt_expand_output_name(pattern, destination->path));
    if (kt_is_folder(destination->path) || pattern[strlen(pattern) - 1] == '/')
        return kt_fail(KT_ERROR_ARGUMENT, "cannot write %s: that is a folder; name a file in it", destination->path);
    cli_file_facts facts = cli_examine_file(destination->path);
    destination->is_file = !facts.exists || facts.is_regular;
    if (!destination->is_file)
        return KT_OK;

    KT_TRY(claim(destination, pattern));
    kt_output trial;
    KT_TRY(kt_output_open(&trial, destination->path));
    (void)kt_output_close(&trial, KT_NOT_READY);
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

bool cli_destination_keep(const cli_destination *destination, char name[KT_PATH_SIZE])
{
    for (unsigned number = 1; destination->is_file; number++) {
        char word[32];
        kt_format(word, sizeof word, "saved-%u", number);
        kt_insert_word(destination->path, word, name);
        if (!cli_examine_file(name).exists)
            return cli_link_file(destination->path, name);
    }
    return false;
}
