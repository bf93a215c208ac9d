#include "analysis/model/interpret.h"

#include "analysis/model/calls.h"
#include "analysis/model/collectives.h"
#include "trace/reader.h"

static kt_event_kind kind_of_kernel(const char *name)
{
    return kt_is_collective_kernel(name) ? KT_EVENT_COMMUNICATION : KT_EVENT_KERNEL;
}

static kt_event_kind kind_of_call(const char *name)
{
    return kt_look_up_call(name).kind;
}

/* The kinds that leave the meaning to the name. Any other was chosen by a recorder that saw more than the name. */
typedef struct vague_kind {
    kt_event_kind kind;
    kt_event_kind (*look_up)(const char *name);
} vague_kind;

/* `known` has a byte for each string and vague kind, which is 0 until that name has been looked up. */
KT_INLINE void refine(const kt_trace *trace, kt_event *event, vague_kind vague, uint8_t *known)
{
    if (event->kind != vague.kind)
        return;
    if (!known[event->name])
        known[event->name] = (uint8_t)vague.look_up(kt_event_name(trace, event));
    event->kind = known[event->name] & (KT_EVENT_KIND_LIMIT - 1);
}

static kt_status refine_kinds(kt_trace *trace)
{
    size_t count = kt_interner_count(&trace->tables.strings);
    uint8_t *known = kt_allocate(trace->gpu.allocator, count, 3);
    if (!known)
        return kt_fail_memory();
    KT_EACH(event, &trace->gpu)
        refine(trace, event, (vague_kind){KT_EVENT_KERNEL, kind_of_kernel}, known);
    KT_EACH(event, &trace->host) {
        refine(trace, event, (vague_kind){KT_EVENT_OVERHEAD, kt_kind_of_overhead}, known + count);
        refine(trace, event, (vague_kind){KT_EVENT_OTHER_CALL, kind_of_call}, known + 2 * count);
    }
    kt_free(trace->gpu.allocator, known);
    return KT_OK;
}

kt_status kt_interpret(kt_trace *trace)
{
    bool has_changed = false;
    KT_TRY(refine_kinds(trace));
    KT_TRY(kt_mend_durations(trace, &has_changed));
    KT_TRY(kt_mend_clocks(trace, &has_changed));
    return has_changed ? kt_trace_reorder(trace) : KT_OK;
}

kt_status kt_trace_open(const char *path, kt_trace **trace)
{
    if (!path || !trace)
        return kt_fail(KT_ERROR_ARGUMENT, "kt_trace_open needs a path and a place for the trace");
    KT_TRY(kt_trace_create(NULL, trace));
    kt_reader reader = {.trace = *trace};
    kt_status status = kt_reader_close(&reader, kt_reader_read_file(&reader, path));
    if (status == KT_OK)
        status = kt_trace_finish(*trace);
    if (status == KT_OK)
        status = kt_interpret(*trace);
    if (status != KT_OK) {
        kt_trace_destroy(*trace);
        *trace = NULL;
    }
    return status;
}
