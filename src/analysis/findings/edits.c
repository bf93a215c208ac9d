/* The edits that several rules make, and what they ask of a piece of work. */
#include "analysis/findings/rule.h"

#define NEAR_CEILING 0.7

void kt_remove_node(kt_search *search, uint32_t node)
{
    bool is_wait = kt_node_at(search, node)->role == KT_ROLE_WAIT;
    kt_append(search->change, (kt_edit){node, is_wait ? KT_EDGE_WAIT | KT_EDGE_DEPTH | KT_EDGE_VSYNC : 0,
                                        .drops_latency = !kt_is_on_host(kt_node_at(search, node)),
                                        .removed_ns = kt_length(kt_node_at(search, node)->range)});
}

void kt_remove_cause(kt_search *search, kt_cause cause)
{
    KT_EACH(number, &search->host_nodes[cause]) {
        const kt_node *node = kt_node_at(search, *number);
        kt_remove_node(search, *number);
        bool is_new = !search->calls.count || kt_array_last(&search->calls)->place != node->event;
        if (node->role != KT_ROLE_CODE && is_new)
            kt_append(&search->calls, (kt_instance){.place = node->event});
    }
}

void kt_shorten_work(kt_search *search, uint32_t place, double fixed_ns)
{
    int64_t gain_ns = kt_event_duration_ns(&search->trace->gpu.items[place]) - kt_round(fixed_ns);
    if (gain_ns <= 0)
        return;
    kt_append(search->change, (kt_edit){search->graph->work_nodes[place], .removed_ns = gain_ns});
    kt_append(&search->operations, (kt_instance){place, .gain_ns = gain_ns});
}

void kt_move_work_aside(kt_search *search, uint32_t place)
{
    uint32_t node = search->graph->work_nodes[place];
    int64_t length_ns = kt_event_duration_ns(&search->trace->gpu.items[place]);
    kt_append(search->change,
              (kt_edit){node, KT_EDGE_COLLECTIVE, .drops_latency = kt_node_at(search, node)->event == place,
                        .moves_aside = true, .removed_ns = length_ns});
    kt_append(&search->operations, (kt_instance){place, .gain_ns = length_ns});
}

void kt_stop_blocking(kt_search *search, bool (*is_freed)(const kt_search *search, const kt_event *copy))
{
    const kt_model *model = search->model;
    bool *is_fixed = kt_scratch(search->workspace, search->trace->host.count, sizeof *is_fixed);
    bool *follows_fixed = kt_scratch(search->workspace, search->trace->tracks.count, sizeof *follows_fixed);
    KT_EACH(instance, &search->operations) {
        const kt_event *copy = &search->trace->gpu.items[instance->place];
        if (kt_launch_place(model, copy) != KT_NONE && is_freed(search, copy))
            is_fixed[kt_launch_place(model, copy)] = true;
    }
    KT_EACH(number, &search->host_nodes[KT_CAUSE_COPY]) {
        const kt_node *node = kt_node_at(search, *number);
        if (model->host[node->event].launches)
            follows_fixed[node->track] = is_fixed[node->event];
        if (!follows_fixed[node->track])
            continue;
        kt_remove_node(search, *number);
        if (node->role == KT_ROLE_CALL)
            kt_array_last(search->change)->removed_ns =
                KT_MAX(kt_length(node->range) - search->graph->launch_call_ns, 0);
    }
    kt_free(&search->workspace->allocator, is_fixed);
}

uint32_t kt_worst_operation(const kt_search *search)
{
    const kt_instance *worst = search->operations.items;
    KT_EACH(instance, &search->operations)
        worst = instance->gain_ns > worst->gain_ns ? instance : worst;
    return worst->place;
}

int64_t kt_idle_of(const kt_search *search, kt_cause cause)
{
    int64_t idle_ns = 0;
    for (size_t i = 0; i < search->timeline->devices.count; i++)
        kt_accumulate(&idle_ns, search->idle->devices[i].steady_ns[cause]);
    return idle_ns;
}

bool kt_is_tiled(const kt_search *search, uint32_t place)
{
    enum {
        MANY_REGISTERS = 96,
        MUCH_SHARED_BYTES = 16 << 10
    };
    const kt_operation_summary *row = kt_row_at(search->summary, place);
    const kt_shape *shape = kt_shape_at(search, place);
    return row->family == kt_family_matrix || row->family == kt_family_attention ||
           row->family == kt_family_convolution ||
           (shape->registers >= MANY_REGISTERS && shape->shared_bytes >= MUCH_SHARED_BYTES) ||
           row->efficiency.tensor_activity > 0.05 || row->efficiency.compute_efficiency >= NEAR_CEILING ||
           row->efficiency.bandwidth_utilisation >= NEAR_CEILING;
}

void kt_point_at(kt_search *search, const char *operation, uint32_t device, kt_range example, int64_t time_ns)
{
    kt_candidate *candidate = search->candidate;
    candidate->is_found = true;
    candidate->weight_ns = candidate->time_ns = time_ns;
    candidate->culprits[0] = (kt_culprit){.operation = operation,
                                          .time_ns = time_ns,
                                          .longest_ns = kt_length(example),
                                          .example = example,
                                          .device = device};
    candidate->culprit_count = 1;
}

static bool is_near_ceiling(const kt_efficiency *efficiency, kt_bound bound)
{
    double memory = fmax(efficiency->bandwidth_utilisation, 0);
    double compute = fmax(fmax(efficiency->compute_efficiency, efficiency->tensor_activity), 0);
    return fmax(memory, compute) >= NEAR_CEILING && (memory >= compute) == (bound == KT_BOUND_MEMORY);
}

const kt_efficiency *kt_point_at_ceiling(kt_search *search, kt_bound bound)
{
    const kt_device_summary *busiest = &search->timeline->busiest->summary;
    const kt_efficiency *found = NULL;
    int64_t most_ns = kt_round(KT_WORTH_SHOWING * (double)busiest->whole.busy_ns);
    KT_EACH(row, &search->summary->all_operations) {
        if (row->time.total_ns > most_ns && is_near_ceiling(&row->efficiency, bound)) {
            kt_point_at(search, row->short_name, row->device, row->longest, most_ns = row->time.total_ns);
            found = &row->efficiency;
        }
    }
    /* Scopes carry the work that the program states. The tree merges devices, so it serves only where there is one. */
    KT_EACH(node, &search->summary->scopes) {
        if (search->timeline->devices.count == 1 && node->kind == KT_EVENT_GPU_SCOPE && node->time.total_ns > most_ns &&
            is_near_ceiling(&node->efficiency, bound)) {
            kt_point_at(search, node->name, busiest->device, busiest->steady.range, most_ns = node->time.total_ns);
            found = &node->efficiency;
        }
    }
    if (found) {
        kt_cite_total(search->candidate, "total_ns", KT_UNIT_NS, most_ns);
        kt_cite_real(search->candidate, "operations_per_byte", KT_UNIT_REAL, found->operations_per_byte);
    }
    return found;
}
