/* From the paths that a user names to a report. A job's files are read one on each core, and never held together. */
#include "base/os/parallel.h"
#include "import/files.h"
#include "import/import.h"
#include "report/report.h"

#include <stdatomic.h>

typedef struct loader {
    kt_import_desc desc;
    kt_job *job;
    kt_import_files files;

    /* For each file. */
    size_t *leaders; /* the first of the files that share a rank with it, which are read together */
    bool *is_wanted; /* by the pass in hand */

    uint32_t caller;
    atomic_uint_fast64_t read_bytes;
    atomic_uint rankless_count; /* among the first two files: if both are, this is no job, and the rest can wait */
} loader;

static kt_status read_group(const loader *loader, size_t leader, kt_source **input)
{
    kt_import_file *files = loader->files.list.items;
    KT_TRY(kt_check_file(&files[leader]));
    KT_ARRAY(const char *) paths = {0};
    bool is_listed = true;
    for (size_t i = leader; i < loader->files.list.count && is_listed; i++)
        is_listed = loader->leaders[i] != leader || kt_array_push(&paths, files[i].path);
    kt_import_desc desc =
        KT_DESC(kt_import_desc, .paths = paths.items, .path_count = paths.count, .scopes_on = loader->desc.scopes_on);
    kt_status status = is_listed ? kt_import_telling_strays(&desc, input, &files[leader].is_stray) : kt_fail_memory();
    kt_array_free(&paths);
    return status;
}

static bool has_rank(const kt_trace *trace)
{
    KT_EACH(process, &trace->processes)
        if (process->rank >= 0)
            return true;
    return false;
}

static void show_progress(loader *loader, const kt_import_file *file)
{
    uint64_t size = (uint64_t)KT_MAX(file->size, 0);
    uint64_t done = atomic_fetch_add(&loader->read_bytes, size) + size;
    uint64_t total = loader->files.total_bytes;
    if (loader->desc.progress.update && kt_thread_id() == loader->caller)
        loader->desc.progress.update(loader->desc.progress.user, KT_MIN(done, total), total);
}

static kt_status digest_group(void *user, size_t index)
{
    loader *loader = user;
    kt_import_file *file = &loader->files.list.items[index];
    if (!loader->is_wanted[index] || loader->leaders[index] != index || file->failure || loader->rankless_count == 2)
        return KT_OK;
    kt_source *input = NULL;
    kt_status status = kt_settle_file(file, read_group(loader, index, &input));
    if (input) {
        if (index < 2 && !has_rank(input->trace) && !loader->job->is_aligned)
            loader->rankless_count++;
        status = kt_job_add(loader->job, input, index);
    }
    kt_source_destroy(input);
    show_progress(loader, file);
    return status;
}

static kt_status digest_wanted(loader *loader)
{
    kt_job_forget(loader->job, loader->is_wanted);
    KT_TRY(kt_in_parallel(loader->files.list.count, digest_group, loader));
    memset(loader->is_wanted, 0, loader->files.list.count * sizeof *loader->is_wanted);
    return KT_OK;
}

static kt_status digest_all(loader *loader)
{
    loader->read_bytes = 0;
    for (size_t i = 0; i < loader->files.list.count; i++)
        loader->is_wanted[i] = true;
    return digest_wanted(loader);
}

static void join_groups(loader *loader, size_t a, size_t b)
{
    size_t *leaders = loader->leaders;
    size_t leader = KT_MIN(leaders[a], leaders[b]);
    size_t joining = KT_MAX(leaders[a], leaders[b]);
    if (leader == joining)
        return;
    loader->is_wanted[leader] = loader->is_wanted[joining] = true;
    for (size_t i = joining; i < loader->files.list.count; i++)
        leaders[i] = leaders[i] == joining ? leader : leaders[i];
}

/* PyTorch writes a file for each window that it records, and only reading one tells whose it is. */
static kt_status group_by_rank(loader *loader, size_t *rank_count)
{
    kt_map first_sources = {0};
    bool is_good = true;
    KT_EACH(rank, &loader->job->ranks) {
        uint64_t first = kt_map_get(&first_sources, (uint64_t)rank->number);
        if (first)
            join_groups(loader, first - 1, rank->source);
        else if (rank->number >= 0)
            is_good &= kt_map_put(&first_sources, (uint64_t)rank->number, rank->source + 1);
    }
    *rank_count = first_sources.count;
    kt_map_free(&first_sources);
    return is_good ? KT_OK : kt_fail_memory();
}

static kt_status add_note(void *job, bool is_loss, const char *text)
{
    return kt_job_note(job, is_loss, "%s", text);
}

static kt_status finish_job(loader *loader, kt_report *report)
{
    kt_job *job = loader->job;
    KT_TRY(digest_wanted(loader));
    KT_TRY(kt_job_align(job));
    if (kt_job_has_range(job))
        KT_TRY(digest_all(loader));
    KT_TRY(kt_note_left_out(&loader->files, add_note, job));
    KT_TRY(kt_job_compare(job));
    KT_TRY(read_group(loader, job->detailed->source, &report->own_source));
    KT_TRY(kt_job_finish(job, report->own_source, &report->analysis));
    return kt_report_finish(report);
}

static kt_status load(loader *loader, kt_report *report)
{
    KT_TRY(kt_list_files(&loader->desc, &loader->files));
    size_t count = loader->files.list.count;
    if (count > 1 && !loader->files.has_pipe) {
        KT_TRY(kt_report_begin_job(report));
        loader->job = report->job;
        loader->leaders = kt_allocate(NULL, count, sizeof *loader->leaders);
        loader->is_wanted = kt_allocate(NULL, count, sizeof *loader->is_wanted);
        if (!loader->leaders || !loader->is_wanted)
            return kt_fail_memory();
        for (size_t i = 0; i < count; i++)
            loader->leaders[i] = i;
        size_t rank_count;
        KT_TRY(digest_all(loader));
        KT_TRY(group_by_rank(loader, &rank_count));
        if (rank_count > 1 && loader->rankless_count < 2)
            return finish_job(loader, report);
        kt_job_destroy(report->job);
        report->job = NULL;
    }
    loader->desc.from_ns = report->desc.from_ns;
    loader->desc.to_ns = report->desc.to_ns;
    KT_TRY(kt_import_source(&loader->desc, &report->own_source));
    return kt_report_analyse(report, report->own_source, loader->desc.progress);
}

kt_status kt_report_import(const kt_import_desc *input, const kt_report_desc *desc, kt_report **report)
{
    if (!report)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_report_import needs a place for the report");
    *report = NULL;
    loader loader = {.caller = kt_thread_id()};
    KT_TRY(kt_read_desc(&loader.desc, sizeof loader.desc, input));
    kt_status status = kt_report_begin(desc, report);
    if (status == KT_OK)
        status = load(&loader, *report);
    kt_import_files_free(&loader.files);
    kt_free(NULL, loader.leaders);
    kt_free(NULL, loader.is_wanted);
    if (status != KT_OK) {
        kt_report_destroy(*report);
        *report = NULL;
    }
    return status;
}
