#include "analysis/findings/kernel_rule.h"

/* Of its peak, what a device reaches on a library's large product, and on a pass over memory. */
static const double usual_shares[KT_PRECISION_COUNT] = {
    [KT_PRECISION_FP64] = 0.75, [KT_PRECISION_FP32] = 0.75, [KT_PRECISION_TF32] = 0.6,
    [KT_PRECISION_FP16] = 0.7,  [KT_PRECISION_BF16] = 0.7,
};
#define USUAL_SHARE_OF_BANDWIDTH 0.8

/* A product that reads one element at a time is held to this many operations in a multiprocessor's cycle by its load
 * instructions, whatever its format, and wider loads raise that in proportion. */
#define OPERATIONS_PER_NARROWEST_CYCLE 480

/* A thin or small product spends at least this share of its time on other things than arithmetic. In FP64 every tile is
 * small. */
#define OVERHEAD_OF_SMALL_TILES 0.5

/* How far a speed-up may exceed the likely one. */
#define BEST_LUCK 1.25

static void queue_up(const kt_search *search, kt_places *queued)
{
    const kt_event *gpu = search->trace->gpu.items;
    size_t *ends = kt_scratch(search->workspace, search->trace->tracks.count, sizeof *ends);
    KT_EACH(place, &search->work)
        ends[gpu[*place].track] += gpu[*place].kind != KT_EVENT_FILL;
    for (size_t track = 0; track < search->trace->tracks.count; track++) {
        queued->count += ends[track];
        ends[track] = queued->count - ends[track];
    }
    queued->items = kt_scratch(search->workspace, queued->count, sizeof *queued->items);
    KT_EACH(place, &search->work)
        if (gpu[*place].kind != KT_EVENT_FILL)
            queued->items[ends[gpu[*place].track]++] = *place;
}

kt_kernel_survey *kt_survey_kernels(const kt_search *search)
{
    kt_workspace *workspace = search->workspace;
    const kt_summary *summary = search->summary;
    kt_kernel_survey *survey = kt_scratch(workspace, 1, sizeof *survey);
    survey->product_numbers.allocator = survey->products.allocator = &workspace->allocator;
    survey->kernels = kt_scratch(workspace, summary->all_operations.count, sizeof *survey->kernels);
    bool is_any_known = false;
    for (size_t i = 0; i < summary->all_operations.count; i++) {
        const kt_operation_summary *row = &summary->all_operations.items[i];
        if (row->kind != KT_EVENT_KERNEL)
            continue;
        survey->kernels[i] = kt_read_kernel_name(row->name, row->family);
        survey->convolves_in_tf32 |=
            row->family == kt_family_convolution && survey->kernels[i].precision == KT_PRECISION_TF32;
        survey->traits |= survey->kernels[i].traits;
        is_any_known |=
            survey->kernels[i].traits || survey->kernels[i].precision || row->family == kt_family_element_wise;
    }
    survey->peaks = kt_scratch(workspace, search->trace->devices.count, sizeof *survey->peaks);
    for (uint32_t device = 0; is_any_known && device < search->trace->devices.count; device++)
        survey->peaks[device] = kt_peaks_of_device(search->trace, device, &summary->options);
    if (is_any_known)
        queue_up(search, &survey->queued);
    return survey;
}

kt_arithmetic kt_product_at(const kt_search *search, uint32_t place)
{
    kt_kernel_survey *survey = search->survey;
    const kt_event *work = &search->trace->gpu.items[place];
    bool is_replayed = kt_detail_text(search->model->tables, work->detail, KT_KEY_OPERATOR);
    uint32_t launcher = kt_operator_of(search->model, work);
    if (!is_replayed && launcher == KT_NONE)
        return (kt_arithmetic){0};
    const kt_event *event = is_replayed ? work : &search->trace->host.items[launcher];
    uint32_t number = kt_number_of(&survey->product_numbers, (uint64_t)event->name << 32 | event->detail);
    if (number == survey->products.count)
        kt_append(&survey->products, is_replayed ? kt_arithmetic_of_replay(search->model, work)
                                                 : kt_arithmetic_of(search->model, launcher));
    return survey->products.items[number];
}

bool kt_is_programs_own(const kt_search *search, uint32_t place)
{
    unsigned others =
        KT_KERNEL_OF_LIBRARY | KT_KERNEL_OF_PYTORCH | KT_KERNEL_OF_XLA | KT_KERNEL_OF_CUPY | KT_KERNEL_FUSED;
    return !(kt_kernel_at(search, place)->traits & others) && !kt_product_at(search, place).family;
}

double kt_usual_rate(const kt_device_peaks *peaks, kt_precision precision)
{
    return usual_shares[precision] ? usual_shares[precision] * peaks->operations[precision].per_second : NAN;
}

double kt_narrow_rate(const kt_device_peaks *peaks, double elements)
{
    return OPERATIONS_PER_NARROWEST_CYCLE * elements * peaks->cycles_per_second;
}

static bool has_odd_size(kt_arithmetic product, kt_precision precision)
{
    double multiple = (double)KT_WIDEST_LOAD_BYTES / kt_precision_bytes(precision);
    return fmod(product.m, multiple) || fmod(product.n, multiple) || fmod(product.k, multiple);
}

double kt_misaligned_rate(const kt_search *search, uint32_t place)
{
    const kt_kernel *kernel = kt_kernel_at(search, place);
    const kt_device_peaks *peaks = kt_peaks_at(search, place);
    if (kernel->family != kt_family_matrix || kernel->traits & KT_KERNEL_STREAMING ||
        kernel->precision <= KT_PRECISION_FP32)
        return NAN;
    double rate = NAN;
    if (kernel->traits & KT_KERNEL_SCALAR)
        rate = kt_usual_rate(peaks, KT_PRECISION_FP32);
    else if (kernel->load_bytes && kernel->load_bytes < KT_WIDEST_LOAD_BYTES)
        rate = kt_narrow_rate(peaks, (double)kernel->load_bytes / kt_precision_bytes(kernel->precision));
    if (!(rate < kt_usual_rate(peaks, kernel->precision)))
        return NAN;
    return kernel->traits & KT_KERNEL_TENSILE && !has_odd_size(kt_product_at(search, place), kernel->precision) ? NAN
                                                                                                                : rate;
}

static kt_estimate no_less_than(kt_estimate estimate, double floor_ns)
{
    return (kt_estimate){fmax(estimate.best_ns, floor_ns), fmax(estimate.likely_ns, floor_ns),
                         fmax(estimate.worst_ns, floor_ns)};
}

/* The worst case has half of the speed-up, on a logarithmic scale. */
kt_estimate kt_faster_by(const kt_search *search, uint32_t place, double speed_up)
{
    double time_ns = kt_time_at(search, place);
    if (speed_up < 1)
        return (kt_estimate){time_ns, time_ns / speed_up, time_ns / (speed_up * speed_up)};
    kt_estimate estimate = {time_ns / speed_up / BEST_LUCK, time_ns / speed_up, time_ns / sqrt(speed_up)};
    return no_less_than(estimate, fmin(time_ns, KT_SHORTEST_KERNEL_NS));
}

kt_estimate kt_faster_product(const kt_search *search, uint32_t place, double speed_up, kt_precision precision)
{
    const kt_device_peaks *peaks = kt_peaks_at(search, place);
    kt_arithmetic product = kt_product_at(search, place);
    double time_ns = kt_time_at(search, place);
    const kt_kernel *kernel = kt_kernel_at(search, place);
    bool is_small = kernel->traits & KT_KERNEL_SMALL_TILE && kernel->precision != KT_PRECISION_FP64;
    double floor_ns = is_small ? OVERHEAD_OF_SMALL_TILES * time_ns : 0;
    if (product.family == kt_family_matrix) {
        double bytes = product.elements * kt_precision_bytes(precision);
        floor_ns = fmax(floor_ns, 1e9 * bytes / (USUAL_SHARE_OF_BANDWIDTH * peaks->bytes.per_second));
    }
    return no_less_than(kt_faster_by(search, place, speed_up), fmin(floor_ns, time_ns));
}

kt_estimate kt_aligned_product(const kt_search *search, uint32_t place)
{
    kt_precision precision = kt_kernel_at(search, place)->precision;
    double speed_up = kt_usual_rate(kt_peaks_at(search, place), precision) / kt_misaligned_rate(search, place);
    double time_ns = kt_time_at(search, place);
    return isnan(speed_up) ? (kt_estimate){time_ns, time_ns, time_ns}
                           : kt_faster_product(search, place, speed_up, precision);
}

void kt_expect(kt_search *search, uint32_t place, kt_estimate estimate)
{
    uint32_t node = search->graph->work_nodes[place];
    double time_ns = kt_time_at(search, place);
    int64_t gain_ns = kt_round(time_ns - estimate.likely_ns);
    kt_append(search->change, (kt_edit){node, .removed_ns = gain_ns});
    kt_append(&search->at_best, (kt_edit){node, .removed_ns = kt_round(time_ns - estimate.best_ns)});
    kt_append(&search->at_worst, (kt_edit){node, .removed_ns = kt_round(time_ns - estimate.worst_ns)});
    if (gain_ns > 0)
        kt_append(&search->operations, (kt_instance){place, .gain_ns = gain_ns});
}

const char *kt_precision_label(kt_precision precision)
{
    static const char *const labels[KT_PRECISION_COUNT] = {"", "FP64", "FP32", "TF32", "FP16", "BF16", "FP8", "INT8"};
    return labels[precision];
}

void kt_cite_speed_up(kt_search *search, uint32_t place, double speed_up, kt_precision precision)
{
    kt_peak_rate peak = kt_peaks_at(search, place)->operations[precision];
    bool is_held_back =
        kt_faster_product(search, place, speed_up, precision).likely_ns > kt_time_at(search, place) / speed_up;
    kt_cite_text(
        search->candidate, "assumption",
        kt_say(search->workspace,
               "they run %s%.1f times faster, as the device reaches %.0f%% of its %s peak of %.*f TFLOP/s (%s)",
               is_held_back ? "up to " : "", speed_up, 100 * usual_shares[precision], kt_precision_label(precision),
               peak.per_second < 1e13, peak.per_second / 1e12, kt_peak_source_label(peak.source)));
}

/* The backward pass has no modules, so the forward one speaks for it. */
void kt_cite_module(kt_search *search)
{
    const kt_tables *tables = &search->trace->tables;
    kt_map gains_ns = {.allocator = &search->workspace->allocator};
    const kt_origin *leader = NULL;
    uint64_t most_ns = 0, total_ns = 0;
    KT_EACH(instance, &search->operations) {
        const kt_origin *origin = kt_origin_of(search->model, &search->trace->gpu.items[instance->place]);
        if (!origin->module)
            continue;
        uint64_t key = (uintptr_t)kt_module_of(tables, origin);
        uint64_t sum_ns = kt_map_get(&gains_ns, key) + (uint64_t)instance->gain_ns;
        kt_certain(kt_map_put(&gains_ns, key, sum_ns));
        total_ns += (uint64_t)instance->gain_ns;
        leader = sum_ns > most_ns ? origin : leader;
        most_ns = KT_MAX(most_ns, sum_ns);
    }
    if (most_ns <= total_ns / 2)
        return;
    const kt_origin *outer = &search->model->origins[kt_stack_node_at(tables, leader->module).parent];
    kt_cite_text(search->candidate, "module", kt_module_of(tables, leader));
    kt_cite_text(search->candidate, "outer_module", kt_module_of(tables, outer));
}

void kt_propose_estimate(kt_review *review, const char *what, const char *fix, const char *advice)
{
    const char *module = kt_cited_text(review->candidate, "module");
    const char *outer = kt_cited_text(review->candidate, "outer_module");
    if (*module)
        what = kt_say(review->workspace, "%s, mostly in %s%s%s", what, outer, *outer ? "'s " : "", module);
    kt_propose(review, what, fix,
               kt_say(review->workspace, "%s The saving assumes that %s.", advice,
                      kt_cited_text(review->candidate, "assumption")));
}

kt_quantity kt_share_of_operations(const kt_review *review)
{
    return kt_percent(kt_cited(review->candidate, "exposed_ns") / (double)review->diagnosis->measured_ns);
}
