/* A model's work in its own terms: its arithmetic, phases, modules and collectives. */
#include "base/os/format.h"
#include "report/json/writer.h"

void kt_write_basis(const kt_report_writer *out, const kt_arithmetic_basis *basis)
{
    kt_json_text(out->json, "precision", kt_precision_name(basis->precision));
    kt_json_real(out->json, "peak_operations_per_second", basis->peak.per_second);
    kt_json_text(out->json, "peak_source", kt_peak_source_name(basis->peak.source));
    kt_json_bool(out->json, "upper_bound", basis->is_upper_bound);
}

static void put_arithmetic(const kt_report_writer *out, const kt_steady_arithmetic *arithmetic)
{
    REAL(arithmetic, operations);
    REAL(arithmetic, operations_per_second);
    REAL(arithmetic, utilisation);
    REAL(arithmetic, counted_share);
    kt_write_basis(out, &arithmetic->basis);
}

static void put_phases(const kt_report_writer *out, const kt_phases *phases)
{
    for (kt_phase phase = 0; phase < KT_PHASE_COUNT; phase++) {
        char key[32];
        kt_format(key, sizeof key, "%s_ns", kt_phase_name(phase));
        kt_json_integer(out->json, key, phases->are_known ? phases->gpu_ns[phase] : KT_ABSENT);
    }
}

static void put_module(const kt_report_writer *out, const kt_module_summary *module)
{
    TEXT(module, name);
    INTEGER(module, count);
    INTEGER(module, operations);
    INTEGER(module, gpu_ns);
    INTEGER(module, self_ns);
    INTEGER(module, backward_ns);
    REAL(module, share);
}

static void put_collective(const kt_report_writer *out, const kt_collective_summary *collective)
{
    TEXT(collective, name);
    INTEGER(collective, bytes);
    INTEGER(collective, ranks);
    INTEGER(collective, count);
    INTEGER(collective, gpu_ns);
    INTEGER(collective, mean_ns);
    REAL(collective, bus_bytes_per_second);
    INTEGER(collective, wait_ns);
    INTEGER(collective, transfer_ns);
    REAL(collective, transfer_bytes_per_second);
}

void kt_write_terms(const kt_report_writer *out)
{
    const kt_analysis *analysis = out->analysis;
    if (analysis->arithmetic.operations > 0)
        OBJECT("arithmetic", &analysis->arithmetic, put_arithmetic);
    else
        kt_json_null(out->json, "arithmetic");
    OBJECT("phases", &analysis->phases, put_phases);
    ROWS("modules", analysis->modules, out->row_limit, put_module);
    ROWS("collectives", analysis->collectives, out->row_limit, put_collective);
}
