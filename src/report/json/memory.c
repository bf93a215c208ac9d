/* Memory and counters: the levels that change over time. */
#include "report/json/writer.h"

static void put_timeline(const kt_report_writer *out, const kt_series *timeline)
{
    kt_json_open_array(out->json, "timeline");
    KT_EACH(sample, timeline) {
        kt_json_open_array(out->json, NULL);
        kt_write_moment(out, NULL, sample->time_ns);
        kt_json_real(out->json, NULL, sample->value);
        kt_json_close_array(out->json);
    }
    kt_json_close_array(out->json);
}

static void put_live(const kt_report_writer *out, const kt_live_allocations *live)
{
    KNOWN_TEXT(live, tag);
    INTEGER(live, count);
    INTEGER(live, bytes);
}

static void put_holder(const kt_report_writer *out, const kt_holder *holder)
{
    TEXT(holder, name);
    INTEGER(holder, bytes);
    INTEGER(holder, count);
    TEXT(holder, tag);
    kt_write_source(out, &holder->source);
    TEXT(holder, module);
    TEXT(holder, scope);
}

static void put_heap(const kt_report_writer *out, const kt_heap *heap)
{
    INTEGER(heap, index);
    INTEGER(heap, size_bytes);
    INTEGER(heap, budget_bytes);
    INTEGER(heap, peak_bytes);
    INTEGER(heap, current_bytes);
}

void kt_write_memory(const kt_report_writer *out, const kt_memory_summary *memory)
{
    kt_write_device_id(out, memory->device);
    TEXT(memory, kind);
    INTEGER(memory, allocations);
    INTEGER(memory, frees);
    INTEGER(memory, allocated_bytes);
    INTEGER(memory, freed_bytes);
    INTEGER(memory, current_bytes);
    INTEGER(memory, peak_bytes);
    kt_write_moment(out, "peak_time_ns", memory->peak_time_ns);
    INTEGER(memory, capacity_bytes);
    kt_json_open_array(out->json, "size_histogram");
    for (size_t bin = 0; bin < KT_SIZE_BINS; bin++)
        kt_json_integer(out->json, NULL, memory->size_histogram[bin]);
    kt_json_close_array(out->json);
    ROWS("live", memory->live, out->row_limit, put_live);
    ROWS("holders", memory->holders, out->row_limit, put_holder);
    ROWS("resources", memory->resources, out->row_limit, put_holder);
    ROWS("tracked", memory->tracked, out->row_limit, put_holder);
    ROWS("heaps", memory->heaps, SIZE_MAX, put_heap);
    put_timeline(out, &memory->timeline);
}

void kt_write_counter(const kt_report_writer *out, const kt_counter_summary *counter)
{
    TEXT(counter, name);
    TEXT(counter, unit);
    kt_write_device_id(out, counter->device);
    INTEGER(counter, count);
    REAL(counter, min);
    REAL(counter, mean);
    REAL(counter, max);
    REAL(counter, last);
    put_timeline(out, &counter->timeline);
}
