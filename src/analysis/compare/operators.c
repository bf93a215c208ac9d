#include "analysis/compare/operators.h"

#include "analysis/model/arithmetic.h"
#include "analysis/model/inputs.h"

/* PyTorch hands these to a library, through operators whose names and later inputs are that library's own. */
static const struct topic {
    const char *word, *forward, *backward;
} topics[] = {
    {"attention", "aten::scaled_dot_product_attention", "aten::scaled_dot_product_attention_backward"},
    {"batch_norm", "aten::batch_norm", "aten::batch_norm_backward"},
    {"convolution", "aten::convolution", "aten::convolution_backward"},
};

/* The inputs that all of them begin with. */
#define COMMON_INPUTS 3

static const struct topic *topic_of(const char *name)
{
    for (size_t i = 0; i < KT_COUNT(topics) && !strncmp(name, "aten::", strlen("aten::")); i++)
        if (strstr(name, topics[i].word))
            return &topics[i];
    return NULL;
}

typedef struct use {
    const char *name; /* null for none */
    uint32_t detail;
    size_t input_count;
} use;

static use use_of(const char *name, uint32_t detail)
{
    const struct topic *topic = name ? topic_of(name) : NULL;
    if (!topic)
        return (use){name, detail, SIZE_MAX};
    return (use){strstr(name, "backward") ? topic->backward : topic->forward, detail, COMMON_INPUTS};
}

/* The outermost operator of a topic, or else the innermost of any kind. */
static use find_use(const kt_model *model, const kt_event *work)
{
    use found = use_of(kt_detail_text(model->tables, work->detail, KT_KEY_OPERATOR), work->detail);
    uint32_t place = found.name ? KT_NONE : kt_operator_of(model, work);
    for (; place != KT_NONE && model->host[place].is_operator; place = model->parents[place]) {
        const kt_event *event = &model->trace->host.items[place];
        use outer = use_of(kt_event_name(model->trace, event), event->detail);
        found = !found.name || outer.input_count == COMMON_INPUTS ? outer : found;
    }
    return found;
}

static kt_status visit_work(kt_workspace *workspace, const kt_trace *shard, kt_buffer *shapes,
                            kt_operator_visitor *visit, void *user)
{
    if (setjmp(workspace->escape))
        return kt_fail_memory();
    const kt_model *model = kt_build_model(workspace, shard);
    KT_EACH(work, &shard->gpu) {
        bool counts = kt_is_operation(work->kind) && kt_is_timed(work) && kt_is_own(work);
        use use = counts ? find_use(model, work) : (struct use){0};
        if (!use.name)
            continue;
        kt_buffer_clear(shapes);
        kt_put_shapes(shapes, kt_detail_text(model->tables, use.detail, KT_KEY_SHAPES), use.input_count);
        KT_TRY(visit(user, work, use.name, kt_buffer_text(shapes)));
    }
    return kt_buffer_finish(shapes);
}

kt_status kt_visit_operators(const kt_trace *shard, kt_operator_visitor *visit, void *user)
{
    kt_workspace workspace;
    kt_workspace_init(&workspace, NULL);
    kt_buffer shapes = {0};
    kt_status status = visit_work(&workspace, shard, &shapes, visit, user);
    kt_buffer_free(&shapes);
    kt_workspace_free(&workspace);
    return status;
}
