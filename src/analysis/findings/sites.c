/* Where in the program a fault lies: the evidence that a rule gave, weighed by stack and then by the user's line. */
#include "analysis/findings/stages.h"

/* Forward work with less than this share of the backward work's weight does not stand for it. */
#define LEAST_FORWARD_SHARE 0.05

typedef struct sighting {
    kt_running_code code;
    double weight_ns;
    uint32_t site;
    kt_device_set devices;
} sighting;

typedef struct scale {
    kt_search *search;
    KT_ARRAY(sighting) sightings;
    kt_map numbers;

    /* Of what is being visited. */
    double factor;
    kt_device_set devices;

    /* Of the work that has been weighed. */
    double forward_ns, backward_ns;
    int64_t longest_backward_ns;
    const char *backward_family; /* of that longest one */
} scale;

static void weigh(void *user, const kt_running_code *code, int64_t time_ns)
{
    scale *scale = user;
    uint64_t key =
        code->is_unseen ? (uint64_t)code->before << 32 | code->after : (uint64_t)code->stack << 32 | code->state;
    uint32_t number = kt_number_of(&scale->numbers, kt_hash_mix(kt_hash_mix(0, key), code->is_unseen));
    if (number == scale->sightings.count)
        kt_append(&scale->sightings, (sighting){.code = *code});
    scale->sightings.items[number].weight_ns += scale->factor * (double)time_ns;
    scale->sightings.items[number].devices |= scale->devices;
}

static void weigh_work(scale *scale, uint32_t place, int64_t time_ns)
{
    const kt_search *search = scale->search;
    const kt_event *work = &search->trace->gpu.items[place];
    uint32_t stack = kt_event_stack(search->trace, work);
    bool is_backward = search->model->origins[stack].is_backward;
    const kt_device_timeline *device = kt_device_of(search->timeline, work);
    scale->devices = kt_only_device(device ? device->summary.device : KT_NONE);
    weigh(scale, &(kt_running_code){.stack = stack}, time_ns);
    *(is_backward ? &scale->backward_ns : &scale->forward_ns) += (double)time_ns;
    if (is_backward && time_ns > scale->longest_backward_ns && search->summary->rows[place] != KT_NONE) {
        scale->longest_backward_ns = time_ns;
        scale->backward_family = kt_row_at(search->summary, place)->family;
    }
}

static bool is_forward_instance(const scale *scale, uint32_t place)
{
    const kt_search *search = scale->search;
    const kt_event *work = &search->trace->gpu.items[place];
    const kt_origin *origin = kt_origin_of(search->model, work);
    return origin->line && !origin->is_backward && kt_is_compute(work->kind) &&
           search->summary->rows[place] != KT_NONE &&
           kt_row_at(search->summary, place)->family == scale->backward_family;
}

/* Kernels that only the backward pass runs are changed by changing the forward work of their family. */
static void weigh_forward_instances(scale *scale)
{
    const kt_search *search = scale->search;
    if (!scale->backward_family || !strcmp(scale->backward_family, "other") ||
        scale->forward_ns >= LEAST_FORWARD_SHARE * scale->backward_ns)
        return;
    double total_ns = 0;
    KT_EACH(place, &search->work)
        total_ns += is_forward_instance(scale, *place) ? (double)kt_self_ns(search->timeline, *place) : 0;
    scale->factor = scale->backward_ns / total_ns;
    KT_EACH(place, &search->work)
        if (total_ns > 0 && is_forward_instance(scale, *place))
            weigh_work(scale, *place, kt_self_ns(search->timeline, *place));
}

static void weigh_idle_time(scale *scale, kt_cause cause)
{
    const kt_search *search = scale->search;
    KT_EACH(charge, &search->idle->charges) {
        scale->factor = cause == KT_CAUSE_HOST ? kt_usual_share(search, charge) : 1;
        scale->devices = kt_only_device(search->idle->gaps.items[charge->gap].device);
        if (charge->cause == cause && scale->factor >= KT_WORTH_SHOWING)
            kt_visit_charge(search->code, charge, (kt_code_visitor){weigh, scale});
    }
}

/* What ran in the slow frames, less what would have in as many usual ones. */
static void weigh_slow_frames(scale *scale)
{
    const kt_search *search = scale->search;
    size_t counts[2] = {0};
    KT_EACH(frame, &search->timeline->frames.records)
        counts[frame->is_slow] += !frame->is_partial && !frame->is_warm_up;
    size_t hints[2] = {0};
    for (uint32_t number = 1; counts[false] && number < search->graph->nodes.count; number++) {
        const kt_frame_record *frame = kt_frame_of_node(search, kt_node_at(search, number), hints);
        if (!frame)
            continue;
        scale->factor = frame->is_slow ? 1 : -(double)counts[true] / (double)counts[false];
        kt_visit_node(search->code, number, (kt_code_visitor){weigh, scale});
    }
}

static void weigh_edits(scale *scale)
{
    const kt_search *search = scale->search;
    KT_EACH(edit, search->change) {
        const kt_node *node = kt_node_at(search, edit->node);
        scale->factor = edit->removed_ns ? kt_ratio(edit->removed_ns, kt_length(node->range)) : 1;
        if (!edit->removed_ns && node->role == KT_ROLE_WORK)
            weigh_work(scale, node->event, 1);
        else if (edit->removed_ns > 0 && kt_length(node->range))
            kt_visit_node(search->code, edit->node, (kt_code_visitor){weigh, scale});
    }
}

static void weigh_named_work(scale *scale, const char *name)
{
    const kt_search *search = scale->search;
    for (uint32_t place = 0; name && place < search->trace->gpu.count; place++) {
        const kt_event *work = &search->trace->gpu.items[place];
        bool has_row = search->summary->rows[place] != KT_NONE;
        if (search->timeline->gpu[place].is_selected && kt_is_timed(work) &&
            (has_row ? kt_row_at(search->summary, place)->short_name == name
                     : work->kind == KT_EVENT_GPU_SCOPE && !strcmp(kt_event_name(search->trace, work), name)))
            weigh_work(scale, place, kt_event_duration_ns(work));
    }
}

/* The best evidence that there is. */
static void weigh_evidence(scale *scale, const kt_rule *rule)
{
    const kt_search *search = scale->search;
    if (rule->blames_idle_time && !search->operations.count) {
        weigh_idle_time(scale, rule->cause);
    } else if (search->operations.count) {
        KT_EACH(instance, &search->operations)
            weigh_work(scale, instance->place, KT_MAX(instance->gain_ns, 1));
    } else if (rule->blames_slow_frames) {
        weigh_slow_frames(scale);
    } else if (search->candidate->culprit_count) {
        weigh_named_work(scale, search->candidate->culprits[0].operation);
    }
    if (!scale->sightings.count)
        weigh_edits(scale);
    weigh_forward_instances(scale);
}

/* From sightings to sites */

static kt_site site_of(const kt_origin *origins, const kt_running_code *code)
{
    const kt_origin *origin = &origins[code->stack];
    if (code->is_unseen && (origins[code->before].line || origins[code->after].line))
        return (kt_site){KT_SITE_UNSEEN, origins[code->before].line, .next_line = origins[code->after].line};
    return (kt_site){!origin->line         ? KT_SITE_LIBRARY
                     : origin->is_backward ? KT_SITE_BACKWARD
                                           : KT_SITE_LINE,
                     .line = origin->line};
}

static bool is_same_site(const kt_site *a, const kt_site *b)
{
    return a->kind == b->kind && a->line == b->line && a->next_line == b->next_line;
}

/* A stack at or below a site's line, with the sightings of all that it calls. */
typedef struct branch {
    uint32_t stack;
    double weight_ns;
    const sighting *heaviest;
} branch;

typedef KT_ARRAY(branch) branches;

static void add_to_branch(branch *sum, double weight_ns, const sighting *heaviest)
{
    sum->weight_ns += weight_ns;
    if (!sum->heaviest || heaviest->weight_ns > sum->heaviest->weight_ns)
        sum->heaviest = heaviest;
}

static int deepest_first(const void *a, const void *b)
{
    return KT_DESCENDING(((const branch *)a)->stack, ((const branch *)b)->stack);
}

static branches list_branches(const scale *scale, uint32_t number)
{
    const kt_model *model = scale->search->model;
    branches all = {.allocator = &scale->search->workspace->allocator};
    kt_map places = {.allocator = all.allocator};
    KT_EACH(seen, &scale->sightings) {
        if (seen->site != number || seen->weight_ns <= 0)
            continue;
        for (uint32_t stack = seen->code.stack; kt_number_of(&places, stack) == all.count;) {
            kt_append(&all, (branch){.stack = stack});
            stack = stack == model->origins[stack].source ? stack : kt_stack_node_at(model->tables, stack).parent;
        }
        add_to_branch(&all.items[kt_number_of(&places, seen->code.stack)], seen->weight_ns, seen);
    }
    kt_map_free(&places);
    KT_SORT(&all, deepest_first);
    return all;
}

/* Finds the deepest stack that has most of the site's weight, and the heaviest sighting under that. */
static void choose_stack(const scale *scale, uint32_t number, kt_site *site)
{
    const kt_model *model = scale->search->model;
    branches all = list_branches(scale, number);
    branch whole = {0};
    KT_EACH(next, &all) {
        bool is_line = next->stack == model->origins[next->stack].source;
        if (!is_line && next->weight_ns > (double)site->weight_ns / 2) {
            whole = *next;
            break;
        }
        branch key = {.stack = is_line ? 0 : kt_stack_node_at(model->tables, next->stack).parent};
        branch *caller = is_line ? NULL : bsearch(&key, all.items, all.count, sizeof key, deepest_first);
        add_to_branch(caller ? caller : &whole, next->weight_ns, next->heaviest);
    }
    site->inner = whole.stack;
    site->stack = whole.heaviest ? whole.heaviest->code.stack : 0;
    kt_array_free(&all);
}

/* The one that has most of the site's weight, or 0. */
static uint32_t choose_state(const scale *scale, uint32_t number, const kt_site *site)
{
    kt_map weights = {.allocator = &scale->search->workspace->allocator};
    uint32_t state = 0;
    KT_EACH(seen, &scale->sightings) {
        if (seen->site != number || seen->weight_ns < 1 || !seen->code.state)
            continue;
        int64_t sum_ns = (int64_t)kt_map_get(&weights, seen->code.state);
        kt_accumulate(&sum_ns, kt_round(seen->weight_ns));
        kt_certain(kt_map_put(&weights, seen->code.state, (uint64_t)sum_ns));
        state = sum_ns > site->weight_ns / 2 ? seen->code.state : state;
    }
    kt_map_free(&weights);
    return state;
}

typedef struct tally {
    kt_site site;
    double weight_ns;
    uint32_t number;
} tally;

static int heaviest_first(const void *a, const void *b)
{
    const tally *left = a;
    const tally *right = b;
    int order = KT_DESCENDING(left->weight_ns, right->weight_ns);
    return order ? order : KT_DESCENDING(right->number, left->number);
}

void kt_find_sites(kt_search *search, const kt_rule *rule)
{
    const kt_allocator *scratch = &search->workspace->allocator;
    scale scale = {search, .sightings.allocator = scratch, .numbers.allocator = scratch, .factor = 1};
    weigh_evidence(&scale, rule);
    kt_map_clear(&scale.numbers);
    KT_ARRAY(tally) tallies = {.allocator = scratch};
    KT_EACH(seen, &scale.sightings) {
        kt_site site = site_of(search->model->origins, &seen->code);
        uint64_t lines = (uint64_t)site.line << 32 | site.next_line;
        seen->site = kt_number_of(&scale.numbers, kt_hash_mix(kt_hash_mix(0, lines), site.kind));
        if (seen->site == tallies.count)
            kt_append(&tallies, (tally){site, .number = seen->site});
        tallies.items[seen->site].weight_ns += seen->weight_ns;
        tallies.items[seen->site].site.devices |= seen->devices;
    }
    KT_SORT(&tallies, heaviest_first);
    kt_sites *sites = &search->candidate->sites;
    KT_EACH(next, &tallies) {
        next->site.weight_ns = KT_MAX(kt_round(next->weight_ns), 0);
        kt_accumulate(&sites->weights_ns[next->site.kind], next->site.weight_ns);
        if (next->site.weight_ns && sites->count < KT_MOST_SITES) {
            choose_stack(&scale, next->number, &next->site);
            next->site.state = choose_state(&scale, next->number, &next->site);
            sites->items[sites->count++] = next->site;
        }
    }
    kt_array_free(&tallies);
    kt_array_free(&scale.sightings);
    kt_map_free(&scale.numbers);
}

void kt_merge_sites(kt_sites *whole, const kt_sites *part)
{
    for (size_t kind = 0; kind < KT_SITE_KIND_COUNT; kind++)
        kt_accumulate(&whole->weights_ns[kind], part->weights_ns[kind]);
    KT_EACH(added, part) {
        size_t place = 0;
        while (place < whole->count && !is_same_site(&whole->items[place], added))
            place++;
        int64_t known_ns = place < whole->count ? whole->items[place].weight_ns : 0;
        kt_site sum = known_ns >= added->weight_ns ? whole->items[place] : *added;
        sum.devices = added->devices | (known_ns ? whole->items[place].devices : 0);
        sum.weight_ns = known_ns;
        kt_accumulate(&sum.weight_ns, added->weight_ns);
        if (place == KT_MOST_SITES && whole->items[--place].weight_ns >= sum.weight_ns)
            continue;
        whole->count += place == whole->count;
        for (; place && whole->items[place - 1].weight_ns < sum.weight_ns; place--)
            whole->items[place] = whole->items[place - 1];
        whole->items[place] = sum;
    }
}

static const kt_site *heaviest_of(const kt_sites *sites, kt_site_kind kind)
{
    KT_EACH(site, sites)
        if (site->kind == kind)
            return site;
    return NULL;
}

const kt_site *kt_choose_site(const kt_sites *sites, double *share)
{
    const int64_t *weights_ns = sites->weights_ns;
    double forward_ns = (double)weights_ns[KT_SITE_LINE];
    double backward_ns = (double)weights_ns[KT_SITE_BACKWARD];
    kt_site_kind kind = forward_ns >= LEAST_FORWARD_SHARE * backward_ns && heaviest_of(sites, KT_SITE_LINE)
                            ? KT_SITE_LINE
                            : KT_SITE_BACKWARD;
    kt_site_kind other = weights_ns[KT_SITE_UNSEEN] > weights_ns[KT_SITE_LIBRARY] ? KT_SITE_UNSEEN : KT_SITE_LIBRARY;
    const kt_site *site = heaviest_of(sites, (double)weights_ns[other] > forward_ns + backward_ns ? other : kind);
    double total_ns = forward_ns + (double)weights_ns[KT_SITE_UNSEEN] + (double)weights_ns[KT_SITE_LIBRARY];
    *share = site ? (double)site->weight_ns / (total_ns + (site->kind == KT_SITE_LINE ? 0 : backward_ns)) : NAN;
    return site;
}
