#include "analysis/model/phases.h"

#include "analysis/model/names.h"

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static kt_phase_sign sign_of_batch(bool has_prompts, bool has_generations)
{
    if (has_prompts)
        return has_generations ? KT_SIGN_MIXED : KT_SIGN_PREFILL;
    return has_generations ? KT_SIGN_DECODE : KT_SIGN_NONE;
}

/* Whether the number that ends just before `end` is not 0. */
static bool follows_some(const char *start, const char *end)
{
    return end - start < 2 || end[-1] != '0' || (end[-2] >= '0' && end[-2] <= '9');
}

/* vLLM's "execute_context_2(512)_generation_30(30)", TensorRT-LLM's "... 2 ctx reqs, 30 gen reqs" and SGLang's
 * "step[EXTEND bs=2 toks=512]". */
static kt_phase_sign sign_of_server(const char *name)
{
    const char *prompts = strstr(name, "_context_");
    const char *generations = strstr(name, "_generation_");
    if (starts_with(name, "execute_") && prompts && generations)
        return sign_of_batch(prompts[strlen("_context_")] != '0', generations[strlen("_generation_")] != '0');
    prompts = strstr(name, " ctx reqs");
    generations = strstr(name, " gen reqs");
    if (prompts && generations)
        return sign_of_batch(follows_some(name, prompts), follows_some(name, generations));
    if (starts_with(name, "step[MIXED"))
        return KT_SIGN_MIXED;
    return sign_of_batch(starts_with(name, "step[EXTEND"),
                         starts_with(name, "step[DECODE") || starts_with(name, "step[TARGET_VERIFY"));
}

static bool is_letter(char byte)
{
    return (byte | ' ') >= 'a' && (byte | ' ') <= 'z';
}

/* Whether its first word is this one, as in "## forward ##" and "Decode 3". */
static bool is_labelled(const char *name, const char *word)
{
    name += strspn(name, "#_[ ");
    for (; *word; name++, word++)
        if ((*name | ' ') != *word)
            return false;
    return !is_letter(*name) && *name != '.' && *name != '/';
}

static kt_phase_sign sign_of_scope(const char *name, kt_event_kind kind)
{
    static const struct {
        const char *word;
        kt_phase_sign sign;
    } labels[] = {
        {"backward", KT_SIGN_BACKWARD},
        {"optimizer", KT_SIGN_OPTIMIZER},
        {"prefill", KT_SIGN_PREFILL},
        {"decode", KT_SIGN_MAYBE_DECODE},
    };
    if (starts_with(name, "autograd::engine"))
        return KT_SIGN_BACKWARD;
    if (starts_with(name, "Optimizer."))
        return KT_SIGN_OPTIMIZER;
    if (strstr(name, "jvp(")) /* JAX's gradient is the transpose of its derivative */
        return strstr(name, "transpose(") ? KT_SIGN_BACKWARD : KT_SIGN_FORWARD;
    if (kind == KT_EVENT_OPERATOR)
        return KT_SIGN_NONE;
    if (starts_with(name, "[pl]") && strstr(name, ".training_step")) /* Lightning runs it inside the optimizer's step */
        return KT_SIGN_FORWARD;
    for (size_t i = 0; i < KT_COUNT(labels); i++)
        if (is_labelled(name, labels[i].word))
            return labels[i].sign;
    return sign_of_server(name);
}

static kt_phase_sign sign_of_frame(const kt_stack_frame *frame)
{
    static const struct {
        const char *file, *function; /* a part of the one, and the end of the other */
        kt_phase_sign sign;
    } places[] = {
        {"torch/optim/", "", KT_SIGN_OPTIMIZER},
        {"torch/nn/utils/clip_grad.py", "", KT_SIGN_OPTIMIZER},
        {"torch/autograd/", "backward", KT_SIGN_BACKWARD},
        {"torch/autograd/__init__.py", "grad", KT_SIGN_BACKWARD},
        {"", "training_step", KT_SIGN_FORWARD},
        {"model_runner.py", "forward_extend", KT_SIGN_PREFILL},
        {"model_runner.py", "forward_decode", KT_SIGN_DECODE},
        {"transformers/generation/utils.py", "_prefill", KT_SIGN_PREFILL},
        {"transformers/generation/utils.py", "_sample", KT_SIGN_MAYBE_DECODE},
    };
    size_t length = strlen(frame->function);
    for (size_t i = 0; i < KT_COUNT(places); i++) {
        size_t end = strlen(places[i].function);
        if (end <= length && !strcmp(frame->function + length - end, places[i].function) &&
            strstr(frame->file, places[i].file))
            return places[i].sign;
    }
    return frame->module_class[0] ? KT_SIGN_FORWARD : KT_SIGN_NONE;
}

/* The inner one decides, but a model runs inside every phase: only an optimizer's closure is a forward pass. */
static kt_phase_sign nest(kt_phase_sign outer, kt_phase_sign inner)
{
    if (inner == KT_SIGN_NONE || outer >= KT_SIGN_PREFILL)
        return outer;
    return inner != KT_SIGN_FORWARD || outer == KT_SIGN_NONE || outer == KT_SIGN_OPTIMIZER ? inner : outer;
}

/* What a kernel's name says of where it lies in a step. */
typedef enum kernel_role {
    ANY_PHASE = 1,
    UPDATES_WEIGHTS,
    RUNS_A_LAYER,
} kernel_role;

static kernel_role role_of(const kt_trace *trace, const kt_event *work)
{
    const char *name = kt_event_name(trace, work);
    if (kt_mentions(name, "multi_tensor_apply adam"))
        return UPDATES_WEIGHTS;
    const char *family = kt_family_of(work->kind, name, NULL);
    bool is_layer = family == kt_family_matrix || family == kt_family_convolution || family == kt_family_attention;
    return is_layer || !strcmp(family, "indexing") ? RUNS_A_LAYER : ANY_PHASE;
}

typedef struct open_scope {
    kt_phase_sign sign;
    int64_t end_ns;
} open_scope;

/* Names and frames come many times, so each is looked up once. An entry is 0 until then, and after it 1 + the sign. */
typedef struct finder {
    const kt_model *model;
    uint8_t *of_scope_names, *of_frames;
    uint8_t *roles;               /* for each string, or 0 */
    open_scope *scopes;           /* for each queue, the latest GPU scope that has a sign */
    bool *is_after_backward;      /* for each device: no layer has run since */
    uint8_t *of_host, *of_stacks; /* plain signs */
} finder;

static kt_phase_sign look_up_scope(const finder *finder, const kt_event *scope)
{
    uint8_t *known = &finder->of_scope_names[scope->name];
    if (!*known)
        *known = (uint8_t)(1 + sign_of_scope(kt_event_name(finder->model->trace, scope), scope->kind));
    return *known - 1U;
}

static void read_host(const finder *finder)
{
    const kt_model *model = finder->model;
    for (uint32_t place = 0; place < model->trace->host.count; place++) {
        uint32_t parent = model->parents[place];
        kt_phase_sign sign = parent == KT_NONE ? KT_SIGN_NONE : finder->of_host[parent];
        const kt_event *event = &model->trace->host.items[place];
        if (!model->host[place].is_nested && model->lane_of[event->track] != event->track)
            sign = KT_SIGN_BACKWARD; /* autograd's thread */
        if (kt_is_host_scope(event->kind))
            sign = nest(sign, look_up_scope(finder, event));
        finder->of_host[place] = (uint8_t)sign;
    }
}

static void read_stacks(const finder *finder)
{
    const kt_tables *tables = finder->model->tables;
    for (uint32_t stack = 1; stack < kt_interner_count(&tables->stacks); stack++) {
        kt_stack_node node = kt_stack_node_at(tables, stack);
        uint8_t *known = &finder->of_frames[node.frame];
        if (!*known) {
            kt_stack_frame frame = kt_stack_frame_at(tables, node.frame);
            *known = (uint8_t)(1 + sign_of_frame(&frame));
        }
        finder->of_stacks[stack] = (uint8_t)nest(finder->of_stacks[node.parent], *known - 1U);
    }
}

static kt_phase_sign shown_sign(const finder *finder, const kt_event *work)
{
    const kt_trace *trace = finder->model->trace;
    const open_scope *scope = &finder->scopes[work->track];
    kt_phase_sign sign = work->link ? finder->of_host[work->link - 1] : KT_SIGN_NONE;
    sign = nest(sign, finder->of_stacks[kt_event_stack(trace, work)]);
    sign = nest(sign, work->start_ns < scope->end_ns ? scope->sign : KT_SIGN_NONE);
    if (sign != KT_SIGN_NONE)
        return sign;
    const char *direction =
        work->kind == KT_EVENT_COPY ? kt_detail_text(&trace->tables, work->detail, KT_KEY_DIRECTION) : NULL;
    bool is_replayed = !kt_detail_stack(&trace->tables, work->detail) &&
                       kt_detail_integer(&trace->tables, work->detail, KT_KEY_GRAPH) == 1;
    return !work->link || is_replayed || (direction && !strcmp(direction, "host_to_device")) ? KT_SIGN_UNKNOWN
                                                                                             : KT_SIGN_NONE;
}

static kt_phase_sign sign_of_work(const finder *finder, const kt_event *work)
{
    const kt_trace *trace = finder->model->trace;
    kt_phase_sign sign = shown_sign(finder, work);
    bool *is_after_backward = &finder->is_after_backward[kt_event_track(trace, work)->device];
    if (sign == KT_SIGN_BACKWARD || sign == KT_SIGN_FORWARD)
        *is_after_backward = sign == KT_SIGN_BACKWARD;
    if (sign != KT_SIGN_NONE)
        return sign;
    uint8_t *role = &finder->roles[work->name];
    *role = *role ? *role : (uint8_t)role_of(trace, work);
    *is_after_backward &= *role != RUNS_A_LAYER;
    if (*role == UPDATES_WEIGHTS)
        return KT_SIGN_OPTIMIZER_KERNEL;
    return *is_after_backward ? KT_SIGN_AFTER_BACKWARD : KT_SIGN_NONE;
}

static void read_gpu(const finder *finder, uint8_t *signs)
{
    const kt_events *gpu = &finder->model->trace->gpu;
    const kt_event *ahead = gpu->items;
    KT_EACH(work, gpu) {
        /* A scope that is as long as its only kernel may come after it. */
        for (; ahead < gpu->items + gpu->count && ahead->start_ns <= work->start_ns; ahead++)
            if (ahead->kind == KT_EVENT_GPU_SCOPE && look_up_scope(finder, ahead) != KT_SIGN_NONE)
                finder->scopes[ahead->track] = (open_scope){look_up_scope(finder, ahead), ahead->end_ns};
        kt_prefetch_launches(finder->model, work);
        signs[work - gpu->items] =
            (uint8_t)(kt_is_operation(work->kind) ? sign_of_work(finder, work) : shown_sign(finder, work));
    }
}

uint8_t *kt_find_phase_signs(const kt_model *model)
{
    kt_workspace *workspace = model->workspace;
    const kt_trace *trace = model->trace;
    const kt_tables *tables = model->tables;
    finder finder = {
        model,
        .of_scope_names = kt_scratch(workspace, kt_interner_count(&tables->strings), 1),
        .of_frames = kt_scratch(workspace, kt_interner_count(&tables->frames), 1),
        .roles = kt_scratch(workspace, kt_interner_count(&tables->strings), 1),
        .scopes = kt_scratch(workspace, trace->tracks.count, sizeof(open_scope)),
        .is_after_backward = kt_scratch(workspace, trace->devices.count, sizeof(bool)),
        .of_host = kt_scratch(workspace, trace->host.count, 1),
        .of_stacks = kt_scratch(workspace, kt_interner_count(&tables->stacks), 1),
    };
    uint8_t *signs = kt_scratch(workspace, trace->gpu.count, 1);
    read_host(&finder);
    read_stacks(&finder);
    read_gpu(&finder, signs);
    kt_free(&workspace->allocator, finder.of_host);
    return signs;
}

bool kt_is_training(const kt_model *model)
{
    uint8_t *signs = kt_find_phase_signs(model);
    bool is_training = false;
    for (size_t i = 0; !is_training && i < model->trace->gpu.count; i++)
        is_training = signs[i] >= KT_SIGN_BACKWARD && signs[i] <= KT_SIGN_OPTIMIZER_KERNEL;
    kt_free(&model->workspace->allocator, signs);
    return is_training;
}
