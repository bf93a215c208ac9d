/* For the rules about work that could be shorter. */
#include "analysis/findings/rule.h"
#include "analysis/model/names.h"

#define NEAR_CEILING 0.7

kt_suspects kt_round_up(kt_inquiry *inquiry, kt_estimate *estimate, const void *context)
{
    kt_draft *draft = inquiry->draft;
    kt_suspects suspects = {.worst = KT_NONE};
    kt_cover all = kt_cover_within(&inquiry->device->timeline->steady);
    kt_cover others = all;
    double most_ns = -INFINITY;
    KT_EACH(place, &inquiry->device->timeline->work) {
        const kt_event *event = &draft->trace->gpu.items[*place];
        kt_work_facts *facts = &draft->gpu[*place];
        /* Work that holds other work hides none of it. */
        if (event->kind == KT_EVENT_BATCH || (draft->timeline->nested_ns && draft->timeline->nested_ns[*place]))
            continue;
        double ideal_ns =
            facts->is_steady && facts->is_critical && !facts->is_claimed ? estimate(inquiry, *place, context) : NAN;
        kt_cover_add(&all, kt_range_of(event));
        if (isnan(ideal_ns)) {
            kt_cover_add(&others, kt_range_of(event));
            continue;
        }
        double time_ns = (double)kt_event_duration_ns(event);
        facts->is_claimed = true;
        suspects.count++;
        kt_accumulate(&suspects.total_ns, kt_event_duration_ns(event));
        suspects.ideal_ns += fmin(ideal_ns, time_ns);
        suspects.bytes += fmax(kt_shape_of(draft->summary, inquiry->device->timeline, event)->bytes, 0);
        suspects.worst = time_ns - ideal_ns > most_ns ? *place : suspects.worst;
        most_ns = fmax(most_ns, time_ns - ideal_ns);
    }
    suspects.exposed_ns = all.total_ns - others.total_ns;
    return suspects;
}

const char *kt_cite_suspects(kt_inquiry *inquiry, kt_finding *finding, const kt_suspects *suspects)
{
    kt_draft *draft = inquiry->draft;
    kt_cite_integer(finding, "operations", KT_UNIT_COUNT, suspects->count);
    kt_cite_integer(finding, "total_ns", KT_UNIT_NS, suspects->total_ns);
    kt_cite_integer(finding, "exposed_ns", KT_UNIT_NS, suspects->exposed_ns);
    const kt_event *worst = &draft->trace->gpu.items[suspects->worst];
    const char *name = kt_row_at(draft->summary, suspects->worst)->short_name;
    const char *owner = worst->link ? draft->summary->owners.items[draft->summary->nodes[worst->link - 1]] : NULL;
    finding->example = kt_range_of(worst);
    finding->responsible = owner && !kt_is_compute(worst->kind) ? owner : name;
    kt_cite_text(finding, "operation", name);
    kt_cite_text(finding, "scope", owner);
    return finding->responsible;
}

bool kt_is_tiled(kt_inquiry *inquiry, uint32_t place)
{
    enum {
        MANY_REGISTERS = 96,
        MUCH_SHARED_BYTES = 16 << 10
    };
    const kt_operation_summary *row = kt_row_at(inquiry->draft->summary, place);
    const kt_shape *shape =
        kt_shape_of(inquiry->draft->summary, inquiry->device->timeline, &inquiry->draft->trace->gpu.items[place]);
    return row->family == kt_family_matrix || row->family == kt_family_attention ||
           row->family == kt_family_convolution ||
           (shape->registers >= MANY_REGISTERS && shape->shared_bytes >= MUCH_SHARED_BYTES) ||
           row->efficiency.tensor_activity > 0.05 || row->efficiency.compute_efficiency >= NEAR_CEILING ||
           row->efficiency.bandwidth_utilisation >= NEAR_CEILING;
}

static void consider(kt_ceiling_case *best, kt_bound bound, kt_ceiling_case candidate)
{
    double memory = fmax(candidate.efficiency->bandwidth_utilisation, 0);
    double compute = fmax(fmax(candidate.efficiency->compute_efficiency, candidate.efficiency->tensor_activity), 0);
    bool is_near = fmax(memory, compute) >= NEAR_CEILING && (memory >= compute) == (bound == KT_BOUND_MEMORY);
    if (is_near && candidate.time_ns > best->time_ns)
        *best = candidate;
}

kt_ceiling_case kt_nearest_ceiling(const kt_inquiry *inquiry, kt_bound bound)
{
    const kt_draft *draft = inquiry->draft;
    const kt_device_summary *device = inquiry->device->summary;
    kt_ceiling_case best = {.time_ns = kt_round(KT_WORTH_SHOWING * (double)device->whole.busy_ns)};
    KT_EACH(number, &inquiry->device->rows) {
        const kt_operation_summary *row = &draft->summary->all_operations.items[*number];
        consider(&best, bound, (kt_ceiling_case){row->short_name, &row->efficiency, row->time.total_ns, row->longest});
    }
    /* Scopes carry the work that the program states. The tree merges devices, so it serves only where there is one. */
    if (draft->devices.count > 1)
        return best;
    KT_EACH(node, &draft->analysis->scopes)
        if (node->kind == KT_EVENT_GPU_SCOPE)
            consider(&best, bound,
                     (kt_ceiling_case){node->name, &node->efficiency, node->time.total_ns, device->steady.range});
    return best;
}

kt_finding *kt_open_ceiling_finding(kt_inquiry *inquiry, const kt_ceiling_case *found)
{
    kt_finding *finding = kt_open_finding(inquiry, KT_ABSENT);
    finding->responsible = found->name;
    finding->example = found->example;
    kt_cite_text(finding, "operation", found->name);
    kt_cite_integer(finding, "total_ns", KT_UNIT_NS, found->time_ns);
    kt_cite_real(finding, "operations_per_byte", KT_UNIT_REAL, found->efficiency->operations_per_byte);
    return finding;
}
