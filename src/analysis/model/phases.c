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

/* Names and frames come many times, so each is looked up once. An entry is 0 until then, and after it 1 + the sign. */
typedef struct finder {
    const kt_model *model;
    uint8_t *of_scope_names, *of_kernel_names, *of_frames;
    uint8_t *of_host, *of_stacks; /* plain signs */
} finder;

static void read_host(const finder *finder)
{
    const kt_model *model = finder->model;
    for (uint32_t place = 0; place < model->trace->host.count; place++) {
        uint32_t parent = model->parents[place];
        kt_phase_sign sign = parent == KT_NONE ? KT_SIGN_NONE : finder->of_host[parent];
        const kt_event *event = &model->trace->host.items[place];
        if (!model->host[place].is_nested && model->lane_of[event->track] != event->track)
            sign = KT_SIGN_BACKWARD; /* autograd's thread */
        if (kt_is_host_scope(event->kind)) {
            uint8_t *known = &finder->of_scope_names[event->name];
            if (!*known)
                *known = (uint8_t)(1 + sign_of_scope(kt_event_name(model->trace, event), event->kind));
            sign = nest(sign, *known - 1U);
        }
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

static kt_phase_sign sign_of_work(const finder *finder, const kt_event *work)
{
    const kt_trace *trace = finder->model->trace;
    if (!work->link)
        return KT_SIGN_UNKNOWN;
    uint32_t stack = kt_event_stack(trace, work);
    kt_phase_sign sign = nest(finder->of_host[work->link - 1], finder->of_stacks[stack]);
    if (sign != KT_SIGN_NONE)
        return sign;
    if (!kt_detail_stack(&trace->tables, work->detail) &&
        kt_detail_integer(&trace->tables, work->detail, KT_KEY_GRAPH) == 1)
        return KT_SIGN_UNKNOWN;
    uint8_t *known = &finder->of_kernel_names[work->name];
    if (!*known)
        *known =
            1 + (kt_mentions(kt_event_name(trace, work), "multi_tensor_apply adam") ? KT_SIGN_OPTIMIZER_KERNEL : 0);
    return *known - 1U;
}

uint8_t *kt_find_phase_signs(const kt_model *model)
{
    kt_workspace *workspace = model->workspace;
    const kt_tables *tables = model->tables;
    const kt_events *gpu = &model->trace->gpu;
    finder finder = {
        model,
        .of_scope_names = kt_scratch(workspace, kt_interner_count(&tables->strings), 1),
        .of_kernel_names = kt_scratch(workspace, kt_interner_count(&tables->strings), 1),
        .of_frames = kt_scratch(workspace, kt_interner_count(&tables->frames), 1),
        .of_host = kt_scratch(workspace, model->trace->host.count, 1),
        .of_stacks = kt_scratch(workspace, kt_interner_count(&tables->stacks), 1),
    };
    read_host(&finder);
    read_stacks(&finder);
    uint8_t *signs = kt_scratch(workspace, gpu->count, 1);
    KT_EACH(work, gpu) {
        kt_prefetch_launches(model, work);
        signs[work - gpu->items] = (uint8_t)sign_of_work(&finder, work);
    }
    kt_free(&workspace->allocator, finder.of_host);
    return signs;
}
