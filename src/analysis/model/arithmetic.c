#include "analysis/model/arithmetic.h"

#include "analysis/model/inputs.h"
#include "analysis/model/names.h"

#include <math.h>

/* How far to look for the operator that takes a convolution's result, in host events. */
#define CONSUMER_DISTANCE 256

typedef struct call call;

typedef struct signature {
    const char *name;
    kt_arithmetic (*count)(const call *call);
    uint8_t first;  /* the input that is the left factor, the image or the query; the others follow it */
    uint8_t causal; /* the input that says whether attention is */
    bool is_backward;
    bool has_heads_first; /* before the positions */
} signature;

struct call {
    const kt_model *model;
    uint32_t place, detail;
    const signature *signature;
};

static kt_sizes shape_of(const call *call, size_t offset)
{
    return kt_input_shape(call->model->tables, call->detail, call->signature->first + offset);
}

static kt_sizes values_of(const call *call, size_t input)
{
    return kt_input_values(call->model->tables, call->detail, input);
}

/* Counted from the last, which is 0. */
static double last_size(const kt_sizes *shape, size_t index)
{
    return index < shape->rank ? (double)shape->sizes[shape->rank - 1 - index] : 1;
}

static kt_arithmetic count_product(const call *call)
{
    kt_sizes left = shape_of(call, 0);
    kt_sizes right = shape_of(call, 1);
    if (!left.rank || left.rank > 3 || !right.rank || last_size(&left, 0) != last_size(&right, right.rank > 1))
        return (kt_arithmetic){0};
    kt_arithmetic product = {kt_family_matrix, .batch = last_size(&left, 2), .m = last_size(&left, 1),
                             .n = right.rank > 1 ? last_size(&right, 0) : 1, .k = last_size(&left, 0)};
    product.operations = 2 * product.batch * product.m * product.n * product.k;
    product.elements = kt_volume(&left, 0) + kt_volume(&right, 0) + product.batch * product.m * product.n;
    if (call->signature->first) {
        kt_sizes addend = kt_input_shape(call->model->tables, call->detail, 0);
        product.elements += kt_volume(&addend, 0);
    }
    return product;
}

/* The inputs of aten::convolution, and how much later aten::convolution_backward has them. */
enum {
    STRIDE = 3,
    PADDING,
    DILATION,
    TRANSPOSED,
    OUTPUT_PADDING,
    GROUPS,
    BACKWARD_SHIFT = 1,
    WANTED_GRADIENTS = 10,
};

/* One value stands for every dimension. */
static int64_t along(const kt_sizes *values, size_t dimension)
{
    return values->sizes[dimension < values->rank ? dimension : 0];
}

static kt_sizes stated_output(const call *call, const kt_sizes *image, const kt_sizes *weight)
{
    kt_sizes stride = values_of(call, STRIDE);
    kt_sizes padding = values_of(call, PADDING);
    kt_sizes dilation = values_of(call, DILATION);
    kt_sizes extra = values_of(call, OUTPUT_PADDING);
    bool is_transposed = values_of(call, TRANSPOSED).sizes[0];
    kt_sizes output = {image->rank, {image->sizes[0], weight->sizes[0]}};
    if (is_transposed)
        output.sizes[1] = kt_round((double)weight->sizes[1] * (double)values_of(call, GROUPS).sizes[0]);
    for (size_t i = 2; i < image->rank; i++) {
        double step = (double)along(&stride, i - 2);
        double size = (double)image->sizes[i];
        double overhang =
            (double)along(&dilation, i - 2) * (double)(weight->sizes[i] - 1) - 2 * (double)along(&padding, i - 2);
        if (step < 1)
            return (kt_sizes){0};
        output.sizes[i] = kt_round(is_transposed ? (size - 1) * step + overhang + (double)along(&extra, i - 2) + 1
                                                 : floor((size - overhang - 1) / step) + 1);
    }
    return output;
}

/* Where the strides are not recorded, the shape is that of the next input with this batch and these channels: of the
 * bias's addition, a normalisation or an activation. */
static kt_sizes observed_output(const call *call, const kt_sizes *image, int64_t channels)
{
    const kt_events *host = &call->model->trace->host;
    const kt_event *convolution = &host->items[call->place];
    for (size_t next = call->place + 1; next < KT_MIN(host->count, (size_t)call->place + CONSUMER_DISTANCE); next++) {
        const kt_event *event = &host->items[next];
        if (!call->model->host[next].is_operator || event->track != convolution->track ||
            event->start_ns < convolution->end_ns)
            continue;
        kt_sizes shape = kt_input_shape(call->model->tables, event->detail, 0);
        if (shape.rank == image->rank && shape.sizes[0] == image->sizes[0] && shape.sizes[1] == channels)
            return shape;
        if (strstr(kt_event_name(call->model->trace, event), "conv"))
            break;
    }
    return (kt_sizes){0};
}

static bool launches_transposed(const call *call)
{
    const kt_trace *trace = call->model->trace;
    int64_t end_ns = trace->host.items[call->place].end_ns;
    size_t limit = KT_MIN(trace->host.count, (size_t)call->place + CONSUMER_DISTANCE);
    for (size_t next = call->place + 1; next < limit && trace->host.items[next].start_ns < end_ns; next++) {
        const char *name = kt_event_name(trace, &trace->host.items[next]);
        if (strstr(name, "conv") && strstr(name, "transpose"))
            return true;
    }
    return false;
}

static kt_arithmetic count_convolution(const call *call)
{
    bool is_backward = call->signature->is_backward;
    kt_sizes image = shape_of(call, 0);
    kt_sizes weight = shape_of(call, 1);
    if (image.rank < 3 || weight.rank != image.rank || !weight.sizes[1])
        return (kt_arithmetic){0};
    kt_sizes transposed = values_of(call, TRANSPOSED + (is_backward ? BACKWARD_SHIFT : 0));
    bool is_transposed = transposed.rank ? transposed.sizes[0] : !is_backward && launches_transposed(call);
    kt_sizes output = is_backward       ? kt_input_shape(call->model->tables, call->detail, 0)
                      : transposed.rank ? stated_output(call, &image, &weight)
                                        : observed_output(call, &image, weight.sizes[is_transposed]);
    if (output.rank != image.rank)
        return (kt_arithmetic){0};
    if (is_backward && !transposed.rank)
        is_transposed = output.sizes[1] != weight.sizes[0] || kt_volume(&output, 2) > 2 * kt_volume(&image, 2);

    /* A transposed convolution has the terms of the one that goes from its output to its image. */
    const kt_sizes *from = is_transposed ? &output : &image;
    const kt_sizes *to = is_transposed ? &image : &output;
    kt_arithmetic convolution = {kt_family_convolution,
                                 .batch = fmax(floor((double)from->sizes[1] / (double)weight.sizes[1]), 1),
                                 .m = (double)to->sizes[0] * kt_volume(to, 2), .k = kt_volume(&weight, 1)};
    convolution.n = (double)weight.sizes[0] / convolution.batch;
    kt_sizes wanted = values_of(call, WANTED_GRADIENTS);
    convolution.is_upper_bound = is_backward && !wanted.rank;
    double passes = !is_backward ? 1 : wanted.rank ? !!wanted.sizes[0] + !!wanted.sizes[1] : 2;
    convolution.operations = passes * 2 * convolution.m * kt_volume(&weight, 0);
    /* A stride longer than the weights skips some of the image. */
    double image_elements = fmin(kt_volume(&image, 0), convolution.batch * convolution.m *
                                                           fmax(convolution.k, is_transposed ? convolution.n : 0));
    convolution.elements = kt_volume(&output, 0) + passes * (image_elements + kt_volume(&weight, 0));
    return convolution;
}

/* A batch of sequences with different lengths has three sizes, and its lengths are in a tensor, so it is not counted.
 */
static kt_arithmetic count_attention(const call *call)
{
    kt_sizes query = shape_of(call, 0);
    kt_sizes key = shape_of(call, 1);
    kt_sizes value = shape_of(call, 2);
    if (query.rank != 4 || key.rank != 4 || value.rank != 4)
        return (kt_arithmetic){0};
    size_t positions = call->signature->has_heads_first ? 2 : 1;
    kt_arithmetic attention = {
        kt_family_attention, .batch = (double)query.sizes[0] * (double)query.sizes[3 - positions],
        .m = (double)query.sizes[positions], .n = (double)key.sizes[positions], .k = (double)query.sizes[3]};
    kt_sizes causal = values_of(call, call->signature->causal);
    attention.is_upper_bound = attention.m > 1 && (!causal.rank || (causal.sizes[0] && attention.m != attention.n));
    double scores =
        attention.batch * attention.m * attention.n * (causal.sizes[0] && attention.m == attention.n ? 0.5 : 1);
    double value_size = (double)value.sizes[3];
    attention.elements =
        kt_volume(&query, 0) + kt_volume(&key, 0) + kt_volume(&value, 0) + attention.batch * attention.m * value_size;
    attention.operations = 2 * scores * (attention.k + value_size);
    if (call->signature->is_backward) { /* two gradients for each product, and the scores again */
        attention.operations = 2 * attention.operations + 2 * scores * attention.k;
        attention.elements *= 2;
    }
    return attention;
}

static const signature signatures[] = {
    {"aten::mm", count_product, .first = 0},
    {"aten::addmm", count_product, .first = 1},
    {"aten::bmm", count_product, .first = 0},
    {"aten::baddbmm", count_product, .first = 1},
    {"aten::_addmm_activation", count_product, .first = 1},
    {"aten::_scaled_mm", count_product, .first = 0},
    {"aten::_int_mm", count_product, .first = 0},
    {"aten::mv", count_product, .first = 0},
    {"aten::addmv", count_product, .first = 1},
    {"aten::addmv_", count_product, .first = 1},
    {"aten::addmm_", count_product, .first = 1},
    {"aten::baddbmm_", count_product, .first = 1},
    {"aten::dot", count_product, .first = 0},
    {"aten::convolution", count_convolution, .first = 0},
    {"aten::_convolution", count_convolution, .first = 0},
    {"aten::convolution_backward", count_convolution, .first = 1, .is_backward = true},
    {"aten::_flash_attention_forward", count_attention, .causal = 8},
    {"aten::_flash_attention_backward", count_attention, 1, 11, .is_backward = true},
    {"aten::_efficient_attention_forward", count_attention, .causal = 9},
    {"aten::_efficient_attention_backward", count_attention, 1, 14, .is_backward = true},
    {"aten::_cudnn_attention_forward", count_attention, .causal = 10, .has_heads_first = true},
    {"aten::_cudnn_attention_backward", count_attention, 1, 14, .is_backward = true, .has_heads_first = true},
    {"aten::_scaled_dot_product_cudnn_attention", count_attention, .causal = 6, .has_heads_first = true},
    {"aten::_scaled_dot_product_cudnn_attention_backward", count_attention, 1, 14, true, .has_heads_first = true},
    {"flash_attn::_flash_attn_forward", count_attention, .causal = 5},
    {"flash_attn::_flash_attn_backward", count_attention, 1, 11, .is_backward = true},
};

static const signature *find_signature(const char *name)
{
    for (size_t i = 0; i < KT_COUNT(signatures); i++)
        if (!strcmp(name, signatures[i].name))
            return &signatures[i];
    return NULL;
}

static uint32_t operator_around(const kt_model *model, uint32_t place)
{
    while (place != KT_NONE && !model->host[place].is_operator)
        place = model->parents[place];
    return place;
}

uint32_t kt_operator_of(const kt_model *model, const kt_event *work)
{
    return operator_around(model, kt_launch_place(model, work));
}

static kt_arithmetic count(const call *call)
{
    kt_arithmetic arithmetic = call->signature->count(call);
    arithmetic.precision = kt_input_precision(call->model->tables, call->detail, call->signature->first);
    arithmetic.is_backward = call->signature->is_backward;
    return arithmetic.operations > 0 ? arithmetic : (kt_arithmetic){0};
}

/* A convolution is counted with the help of the operators around it, which a replay lacks. */
kt_arithmetic kt_arithmetic_of_replay(const kt_model *model, const kt_event *work)
{
    const char *name = kt_detail_text(model->tables, work->detail, KT_KEY_OPERATOR);
    call call = {model, KT_NONE, work->detail, name ? find_signature(name) : NULL};
    return call.signature && call.signature->count != count_convolution ? count(&call) : (kt_arithmetic){0};
}

kt_arithmetic kt_arithmetic_of(const kt_model *model, uint32_t place)
{
    for (; place != KT_NONE; place = operator_around(model, model->parents[place])) {
        const kt_event *event = &model->trace->host.items[place];
        const char *name = kt_event_name(model->trace, event);
        call call = {model, place, event->detail, event->detail ? find_signature(name) : NULL};
        if (call.signature)
            return count(&call);
        /* Each library's convolution has an operator of its own, inside the common one. */
        if (!strstr(name, "conv") || strstr(name, "convert"))
            break;
    }
    return (kt_arithmetic){0};
}
