/* A job's lifetime and memory. */
#include "analysis/job/passes.h"

#include "base/os/format.h"

#include <inttypes.h>

kt_status kt_job_create(const kt_analysis_options *options, kt_job **job)
{
    kt_job *made = *job = KT_NEW(NULL, kt_job);
    if (!made)
        return kt_fail_memory();
    made->options = *options;
    kt_workspace_init(&made->workspace, NULL);
    made->ranks.allocator = made->notes.allocator = &made->workspace.allocator;
    made->shifts.allocator = made->arena.allocator = &made->workspace.allocator;
    return kt_trace_create(NULL, &made->trace);
}

void kt_job_destroy(kt_job *job)
{
    if (!job)
        return;
    kt_view_free(&job->detail);
    kt_trace_destroy(job->trace);
    kt_workspace_free(&job->workspace);
    kt_free(NULL, job);
}

static kt_status attempt(kt_job *job, void (*pass)(kt_job *, void *), void *context)
{
    if (setjmp(job->workspace.escape))
        return kt_fail_memory();
    pass(job, context);
    return KT_OK;
}

kt_status kt_job_run(kt_job *job, void (*pass)(kt_job *, void *), void *context)
{
    kt_lock(&job->lock);
    kt_status status = attempt(job, pass, context);
    kt_unlock(&job->lock);
    return status;
}

uint32_t kt_job_need(kt_job *job, uint32_t number)
{
    if (number == KT_NONE)
        longjmp(job->workspace.escape, 1);
    return number;
}

void *kt_job_keep(kt_job *job, size_t count, size_t size)
{
    return kt_arena_allocate(&job->arena, KT_MAX(count, 1) * size);
}

const char *kt_job_text(kt_job *job, const char *text)
{
    kt_tables *tables = &job->trace->tables;
    return text ? kt_string(tables, kt_job_need(job, kt_add_string(tables, text))) : NULL;
}

static void keep_note(kt_job *job, void *text)
{
    kt_append(&job->notes, kt_job_text(job, text));
}

kt_status kt_job_note(kt_job *job, bool is_incomplete, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    kt_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    kt_hide_home(text);
    job->has_lost_input |= is_incomplete;
    return kt_job_run(job, keep_note, text);
}

void kt_job_forget(kt_job *job, const bool *sources)
{
    size_t kept = 0;
    KT_EACH(rank, &job->ranks)
        if (!sources[rank->source])
            job->ranks.items[kept++] = *rank;
    job->ranks.count = kept;
}

kt_status kt_job_analyse(kt_job *job, const kt_source *input, kt_analysis **analysis)
{
    KT_TRY(kt_job_add(job, input, 0));
    KT_TRY(kt_job_align(job));
    if (kt_job_has_range(job)) {
        kt_job_forget(job, &(bool){true});
        KT_TRY(kt_job_add(job, input, 0));
    }
    KT_TRY(kt_job_compare(job));
    return kt_job_finish(job, input, analysis);
}

void kt_list_ranks(kt_rank_list *list, int64_t first, int64_t last)
{
    bool continues = list->count && first == list->last + 1;
    list->count += last - first + 1;
    if (list->is_full)
        return;
    if (!continues) {
        list->settled = strlen(list->text);
        list->first = first;
    }
    list->last = last;
    char *end = list->text + list->settled;
    size_t room = sizeof list->text - list->settled;
    const char *comma = list->settled ? ", " : "";
    list->is_full = room < 48;
    if (list->is_full)
        kt_format(end, room, " and more");
    else if (list->first == last)
        kt_format(end, room, "%s%" PRId64, comma, last);
    else
        kt_format(end, room, "%s%" PRId64 "-%" PRId64, comma, list->first, last);
}

int64_t kt_typical(kt_job *job, size_t offset)
{
    int64_t *values = kt_job_keep(job, job->ranks.count, sizeof *values);
    size_t count = 0;
    KT_EACH(rank, &job->ranks)
        if (kt_has_work(rank))
            values[count++] = KT_FIELD_AT(rank, offset);
    return count ? kt_percentile(values, count, 50) : 0;
}
