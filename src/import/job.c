/* From the paths that a user names to a report. A job's files are read one on each core, and never held together. */
#include "base/os/file.h"
#include "base/os/parallel.h"
#include "import/import.h"
#include "report/report.h"

#include <stdatomic.h>

typedef struct source {
    const char *path;
    bool is_in_folder;
    size_t leader, next; /* files that share a rank are read together, as a list; `next` is 0 at its end */
    char *failure;
    bool is_stray;
} source;

typedef struct loader {
    kt_import_desc desc;
    kt_job *job;
    kt_arena arena;
    KT_ARRAY(source) sources;
    bool is_listing_folder;
    bool *is_wanted; /* by the pass in hand */
    uint32_t caller;
    uint64_t total_bytes;
    atomic_uint_fast64_t read_bytes;
    atomic_uint rankless_count; /* among the first two files: if both are, this is no job, and the rest can wait */
} loader;

static kt_status add_source(void *user, const char *path)
{
    loader *loader = user;
    source source = {.path = kt_arena_copy(&loader->arena, path, strlen(path)),
                     .is_in_folder = loader->is_listing_folder,
                     .leader = loader->sources.count};
    loader->total_bytes += (uint64_t)KT_MAX(kt_file_size(path), 0);
    return source.path && kt_array_push(&loader->sources, source) ? KT_OK : kt_fail_memory();
}

/* Lists nothing if a path cannot be read twice, as a pipe cannot, or is wrong in a way that kt_trace_import names. */
static kt_status list_sources(loader *loader)
{
    for (size_t i = 0; loader->desc.paths && i < loader->desc.path_count; i++) {
        const char *path = loader->desc.paths[i];
        size_t count = loader->sources.count;
        loader->is_listing_folder = path && kt_is_folder(path);
        if (loader->is_listing_folder)
            KT_TRY(kt_list_folder(path, add_source, loader));
        else if (path && kt_file_size(path) >= 0)
            KT_TRY(add_source(loader, path));
        if (loader->sources.count == count) {
            loader->sources.count = 0;
            break;
        }
    }
    return KT_OK;
}

static kt_status read_group(const loader *loader, size_t leader, kt_trace **trace)
{
    source *sources = loader->sources.items;
    KT_ARRAY(const char *) paths = {0};
    bool is_listed = kt_array_push(&paths, sources[leader].path);
    for (size_t i = sources[leader].next; i && is_listed; i = sources[i].next)
        is_listed = kt_array_push(&paths, sources[i].path);
    kt_import_desc desc = KT_DESC(kt_import_desc, .paths = paths.items, .path_count = paths.count,
                                  .output = loader->desc.output, .scopes_on = loader->desc.scopes_on);
    kt_status status = is_listed ? kt_import_telling_strays(&desc, trace, &sources[leader].is_stray) : kt_fail_memory();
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

static void show_progress(loader *loader, const source *source)
{
    uint64_t size = (uint64_t)KT_MAX(kt_file_size(source->path), 0);
    uint64_t done = atomic_fetch_add(&loader->read_bytes, size) + size;
    if (loader->desc.progress.update && kt_thread_id() == loader->caller)
        loader->desc.progress.update(loader->desc.progress.user, KT_MIN(done, loader->total_bytes),
                                     loader->total_bytes);
}

static kt_status digest_group(void *user, size_t index)
{
    loader *loader = user;
    source *source = &loader->sources.items[index];
    if (!loader->is_wanted[index] || source->leader != index || source->failure || loader->rankless_count == 2)
        return KT_OK;
    kt_trace *trace = NULL;
    source->is_stray = kt_file_size(source->path) < 0;
    kt_status status = !source->is_stray
                           ? read_group(loader, index, &trace)
                           : kt_fail(KT_ERROR_FORMAT, "cannot read %s: it is %s", source->path,
                                     kt_is_folder(source->path) ? "a folder inside the folder" : "not a file");
    if (status == KT_OK) {
        if (index < 2 && !has_rank(trace) && !loader->job->is_aligned)
            loader->rankless_count++;
        status = kt_job_add(loader->job, trace, index);
    } else if (source->is_in_folder && status != KT_ERROR_MEMORY && status != KT_ERROR_ARGUMENT) {
        source->failure = kt_copy_text(NULL, kt_last_error());
        status = source->failure ? KT_OK : kt_fail_memory();
    }
    kt_trace_destroy(trace);
    show_progress(loader, source);
    return status;
}

static kt_status digest_wanted(loader *loader)
{
    kt_job_forget(loader->job, loader->is_wanted);
    KT_TRY(kt_in_parallel(loader->sources.count, digest_group, loader));
    memset(loader->is_wanted, 0, loader->sources.count * sizeof *loader->is_wanted);
    return KT_OK;
}

static kt_status digest_all(loader *loader)
{
    loader->read_bytes = 0;
    for (size_t i = 0; i < loader->sources.count; i++)
        loader->is_wanted[i] = true;
    return digest_wanted(loader);
}

static void join_groups(loader *loader, size_t a, size_t b)
{
    source *sources = loader->sources.items;
    size_t leader = KT_MIN(sources[a].leader, sources[b].leader);
    size_t joining = KT_MAX(sources[a].leader, sources[b].leader);
    if (leader == joining)
        return;
    size_t last = leader;
    while (sources[last].next)
        last = sources[last].next;
    sources[last].next = joining;
    loader->is_wanted[leader] = loader->is_wanted[joining] = true;
    for (size_t i = joining; i; i = sources[i].next)
        sources[i].leader = leader;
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

static kt_status note_failures(loader *loader)
{
    size_t count = 0;
    KT_EACH(source, &loader->sources) {
        bool is_loss = source->failure && !source->is_stray;
        if (is_loss || (source->failure && ++count <= KT_STRAY_NOTE_LIMIT))
            KT_TRY(kt_job_note(loader->job, is_loss, "Left out: %s.", source->failure));
    }
    if (count <= KT_STRAY_NOTE_LIMIT)
        return KT_OK;
    return kt_job_note(loader->job, false, "Left out: %zu more files that are no traces.", count - KT_STRAY_NOTE_LIMIT);
}

static kt_status finish_job(loader *loader, kt_report *report)
{
    kt_job *job = loader->job;
    KT_TRY(digest_wanted(loader));
    KT_TRY(kt_job_align(job));
    if (kt_job_has_range(job))
        KT_TRY(digest_all(loader));
    KT_TRY(note_failures(loader));
    KT_TRY(kt_job_compare(job));
    kt_trace *detailed = NULL;
    KT_TRY(read_group(loader, job->detailed->source, &detailed));
    kt_status status = kt_job_finish(job, detailed, &report->analysis);
    kt_trace_destroy(detailed);
    return status == KT_OK ? kt_report_finish(report) : status;
}

static kt_status load(loader *loader, kt_report *report)
{
    KT_TRY(list_sources(loader));
    if (loader->sources.count > 1) {
        KT_TRY(kt_report_begin_job(report));
        loader->job = report->job;
        loader->is_wanted = kt_arena_allocate(&loader->arena, loader->sources.count * sizeof *loader->is_wanted);
        if (!loader->is_wanted)
            return kt_fail_memory();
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
    KT_TRY(kt_trace_import(&loader->desc, &report->own_trace));
    return kt_report_analyse(report, report->own_trace);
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
    KT_EACH(source, &loader.sources)
        kt_free(NULL, source->failure);
    kt_array_free(&loader.sources);
    kt_arena_free(&loader.arena);
    if (status != KT_OK) {
        kt_report_destroy(*report);
        *report = NULL;
    }
    return status;
}
