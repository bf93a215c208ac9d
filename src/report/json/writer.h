/* What the parts of the JSON report are written with. A released key is never renamed or removed. */
#ifndef KT_REPORT_JSON_WRITER_H
#define KT_REPORT_JSON_WRITER_H

#include "analysis/job/job.h"
#include "base/json_writer.h"

typedef struct kt_report_writer {
    kt_json *json;
    const kt_analysis *analysis;
    size_t row_limit;
    const kt_job *job; /* or null */
} kt_report_writer;

/* Members that have the name of their field. The macros here write to `out`. */
#define INTEGER(from, field) kt_json_integer(out->json, #field, (int64_t)(from)->field)
#define REAL(from, field) kt_json_real(out->json, #field, (from)->field)
#define TEXT(from, field) kt_json_text(out->json, #field, (from)->field)
#define KNOWN_TEXT(from, field) kt_json_text(out->json, #field, *(from)->field ? (from)->field : NULL)

/* An array with an object for each of a list's first rows, whose members `put` writes. */
#define ROWS(key, list, limit, put)                                \
    do {                                                           \
        kt_json_open_array(out->json, key);                        \
        for (size_t i = 0; i < (list).count && i < (limit); i++) { \
            kt_json_open_object(out->json, NULL);                  \
            put(out, &(list).items[i]);                            \
            kt_json_close_object(out->json);                       \
        }                                                          \
        kt_json_close_array(out->json);                            \
    } while (0)

#define OBJECT(key, value, put)              \
    do {                                     \
        kt_json_open_object(out->json, key); \
        put(out, value);                     \
        kt_json_close_object(out->json);     \
    } while (0)

/* Each adds members to the object that is open. Points in time come out counted from the trace's start. */
void kt_write_moment(const kt_report_writer *out, const char *key, int64_t time_ns);
void kt_write_range(const kt_report_writer *out, const kt_range *range);
void kt_write_line(const kt_report_writer *out, const kt_line *line);
void kt_write_source(const kt_report_writer *out, const kt_line *source);
void kt_write_device_id(const kt_report_writer *out, uint32_t device);
void kt_write_distribution(const kt_report_writer *out, const kt_distribution *time);
void kt_write_histogram(const kt_report_writer *out, const kt_histogram *histogram, const kt_distribution *time);

void kt_write_device(const kt_report_writer *out, const kt_device_summary *device);
void kt_write_stall(const kt_report_writer *out, const kt_stall *stall);
void kt_write_job(const kt_report_writer *out, const kt_job *job);
void kt_write_frames(const kt_report_writer *out, const kt_frame_summary *frames);
void kt_write_frame(const kt_report_writer *out, const kt_frame_record *frame);
void kt_write_accounts(const kt_report_writer *out);
void kt_write_drawing(const kt_report_writer *out);
void kt_write_operation(const kt_report_writer *out, const kt_operation_summary *row);
void kt_write_rollup(const kt_report_writer *out, const kt_rollup *rollup);
void kt_write_operator(const kt_report_writer *out, const kt_operator_summary *row);
void kt_write_basis(const kt_report_writer *out, const kt_arithmetic_basis *basis);
void kt_write_terms(const kt_report_writer *out); /* arithmetic, phases, modules and collectives */
void kt_write_scopes(const kt_report_writer *out);
void kt_write_memory(const kt_report_writer *out, const kt_memory_summary *memory);
void kt_write_counter(const kt_report_writer *out, const kt_counter_summary *counter);

#endif
