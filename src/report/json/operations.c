/* Operations, calls and scopes. */
#include "report/attributes.h"
#include "report/json/writer.h"
#include "report/report.h"

#include <errno.h>

static void put_efficiency(const kt_report_writer *out, const kt_efficiency *efficiency)
{
    INTEGER(efficiency, bytes);
    INTEGER(efficiency, operations);
    REAL(efficiency, bytes_per_second);
    REAL(efficiency, operations_per_second);
    REAL(efficiency, operations_per_byte);
    REAL(efficiency, bandwidth_utilisation);
    REAL(efficiency, compute_efficiency);
    REAL(efficiency, attainable_operations_per_second);
    kt_json_text(out->json, "bound", kt_bound_name(efficiency->bound));
    REAL(efficiency, groups);
    REAL(efficiency, group_size);
    REAL(efficiency, occupancy);
    REAL(efficiency, workgroup_utilisation);
    REAL(efficiency, multiprocessor_activity);
    REAL(efficiency, tensor_activity);
    INTEGER(efficiency, sampled_count);
    REAL(efficiency, pool_hit_rate);
}

/* Null where the program stated no work. */
static void put_stated_efficiency(const kt_report_writer *out, const kt_efficiency *efficiency)
{
    if (efficiency->bytes > 0 || efficiency->operations > 0 || efficiency->groups > 0 || efficiency->pool_hit_rate >= 0)
        OBJECT("efficiency", efficiency, put_efficiency);
    else
        kt_json_null(out->json, "efficiency");
}

static void put_member(const kt_report_writer *out, const kt_group_member *member)
{
    TEXT(member, name);
    INTEGER(member, count);
}

void kt_write_operation(const kt_report_writer *out, const kt_operation_summary *row)
{
    TEXT(row, name);
    kt_json_text(out->json, "kind", kt_event_kind_name(row->kind));
    kt_write_device_id(out, row->device);
    kt_write_distribution(out, &row->time);
    TEXT(row, short_name);
    TEXT(row, family);
    INTEGER(row, self_ns);
    REAL(row, share);
    OBJECT("longest", &row->longest, kt_write_range);
    kt_json_attributes(out->json, "attributes", &out->analysis->trace->tables, row->detail);
    kt_write_histogram(out, &row->histogram, &row->time);
    if (kt_is_on_gpu(row->kind))
        OBJECT("efficiency", &row->efficiency, put_efficiency);
    else
        put_stated_efficiency(out, &row->efficiency);
    if (row->group_count) {
        INTEGER(row, group_count);
        ROWS("members", row->members, SIZE_MAX, put_member);
    }
}

void kt_write_rollup(const kt_report_writer *out, const kt_rollup *rollup)
{
    TEXT(rollup, name);
    TEXT(rollup, shapes);
    INTEGER(rollup, count);
    INTEGER(rollup, gpu_ns);
    REAL(rollup, share);
    REAL(rollup, operations_per_second);
}

static void put_sizes(const kt_report_writer *out, const kt_operator_summary *row)
{
    INTEGER(row, batch);
    INTEGER(row, m);
    INTEGER(row, n);
    INTEGER(row, k);
}

void kt_write_operator(const kt_report_writer *out, const kt_operator_summary *row)
{
    kt_write_rollup(out, &row->rollup);
    INTEGER(row, calls);
    if (row->family)
        OBJECT("sizes", row, put_sizes);
    else
        kt_json_null(out->json, "sizes");
    put_stated_efficiency(out, &row->efficiency);
    kt_write_basis(out, &row->basis);
}

static void put_scope_metadata(const kt_report_writer *out, const kt_scope_node *node)
{
    KT_EACH(attribute, &node->metadata) {
        kt_field field = kt_attribute_field(&out->analysis->trace->tables, attribute);
        kt_json_field(out->json, field.custom + strlen(KT_USER_KEY_PREFIX), &field);
    }
}

static void put_siblings(const kt_report_writer *out, const char *key, const kt_scope_node *first,
                         const bool *is_chosen)
{
    kt_json_open_array(out->json, key);
    for (const kt_scope_node *node = first; node; node = node->next_sibling) {
        if (!is_chosen[node - out->analysis->scopes.items])
            continue;
        kt_json_open_object(out->json, NULL);
        TEXT(node, name);
        kt_json_text(out->json, "kind", kt_event_kind_name(node->kind));
        INTEGER(node, count);
        INTEGER(node, cpu_ns);
        INTEGER(node, gpu_ns);
        INTEGER(node, self_cpu_ns);
        INTEGER(node, self_gpu_ns);
        INTEGER(node, idle_ns);
        INTEGER(node, untimed_count);
        TEXT(node, untimed_reason);
        OBJECT("time", &node->time, kt_write_distribution);
        put_stated_efficiency(out, &node->efficiency);
        OBJECT("metadata", node, put_scope_metadata);
        put_siblings(out, "children", node->first_child, is_chosen);
        kt_json_close_object(out->json);
    }
    kt_json_close_array(out->json);
}

void kt_write_scopes(const kt_report_writer *out)
{
    bool *is_chosen = kt_choose_scopes(out->analysis, out->row_limit, false);
    if (is_chosen)
        put_siblings(out, "scopes", out->analysis->scopes.count ? out->analysis->scopes.items : NULL, is_chosen);
    else
        out->json->out->error = ENOMEM;
    kt_free(NULL, is_chosen);
}
