#include "report/export/context.h"

/* Names, as strings. */
typedef struct kt_enclosure {
    uint32_t scope, operator_name;
} enclosure;

kt_status kt_context_finder_open(kt_context_finder *finder, const kt_source *source)
{
    kt_workspace_init(&finder->workspace, NULL);
    return kt_index_steps(source, &finder->steps);
}

void kt_context_finder_close(kt_context_finder *finder)
{
    kt_workspace_free(&finder->workspace);
    kt_step_index_free(&finder->steps);
}

static void find_enclosures(kt_context_finder *finder, const kt_trace *shard)
{
    const kt_model *model = finder->model = kt_build_model(&finder->workspace, shard);
    finder->enclosures = kt_scratch(&finder->workspace, shard->host.count, sizeof(enclosure));
    for (uint32_t place = 0; place < shard->host.count; place++) {
        const kt_event *event = &shard->host.items[place];
        enclosure own = model->parents[place] == KT_NONE ? (enclosure){0} : finder->enclosures[model->parents[place]];
        if (event->kind == KT_EVENT_OPERATOR)
            own.operator_name = event->name;
        else if (event->kind == KT_EVENT_HOST_SCOPE && !model->host[place].is_python_call)
            own.scope = event->name;
        finder->enclosures[place] = own;
        finder->has_links |= event->link != 0;
    }
}

kt_status kt_context_finder_enter(kt_context_finder *finder, const kt_trace *shard)
{
    kt_workspace_free(&finder->workspace);
    kt_workspace_init(&finder->workspace, NULL);
    if (setjmp(finder->workspace.escape))
        return kt_fail_memory();
    find_enclosures(finder, shard);
    return KT_OK;
}

/* The host event that it is, was launched by, or lies in; or KT_NONE. */
static uint32_t host_place_of(const kt_model *model, const kt_event *event)
{
    if (kt_is_on_gpu(event->kind))
        return event->link - 1;
    if (!kt_is_mark(event->kind))
        return (uint32_t)(event - model->trace->host.items);
    return kt_innermost_at(model, &model->lanes[model->lane_of[event->track]], event->start_ns);
}

static const char *gpu_scope_of(const kt_trace *trace, const kt_event *event)
{
    if (event->kind == KT_EVENT_GPU_SCOPE || event->kind == KT_EVENT_RECORDING)
        return kt_event_name(trace, event);
    const char *path = kt_detail_text(&trace->tables, event->detail, KT_KEY_PARENT);
    const char *last = path ? strrchr(path, KT_PATH_SEPARATOR) : NULL;
    return last ? last + 1 : path && *path ? path : NULL;
}

/* Where launches are known, work without one was launched before the recording began. */
static int64_t step_of(const kt_context_finder *finder, const kt_event *event)
{
    const kt_trace *trace = finder->model->trace;
    const kt_event *begun = kt_is_on_gpu(event->kind) && finder->has_links ? kt_launch_of(trace, event) : event;
    if (!begun || !begun->track || !kt_is_timed(begun))
        return KT_ABSENT;
    return kt_step_at(&finder->steps, kt_event_track(trace, begun)->process, begun->start_ns);
}

kt_context kt_context_of(const kt_context_finder *finder, const kt_event *event)
{
    const kt_model *model = finder->model;
    uint32_t place = host_place_of(model, event);
    enclosure around = place == KT_NONE ? (enclosure){0} : finder->enclosures[place];
    const char *gpu_scope = gpu_scope_of(model->trace, event);
    const char *capturer = kt_detail_text(model->tables, event->detail, KT_KEY_OPERATOR);
    const kt_origin *origin = kt_origin_of(model, event);
    return (kt_context){
        .step = step_of(finder, event),
        .scope = gpu_scope || !around.scope ? gpu_scope : kt_string(model->tables, around.scope),
        .operator_name = capturer || !around.operator_name ? capturer : kt_string(model->tables, around.operator_name),
        .module = kt_module_of(model->tables, origin),
        .line = origin->line,
        .stack = kt_event_stack(model->trace, event),
    };
}
