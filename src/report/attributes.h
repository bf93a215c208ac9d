/* The attributes of an event, a device or a process as JSON. Numbers read back exactly. */
#ifndef KT_REPORT_ATTRIBUTES_H
#define KT_REPORT_ATTRIBUTES_H

#include "base/json_writer.h"
#include "trace/tables.h"

/* A number that is not finite is left out. */
void kt_json_field(kt_json *json, const char *key, const kt_field *field);

/* A detail as an object: in a document, and by itself on one line. */
void kt_json_attributes(kt_json *json, const char *key, const kt_tables *tables, uint32_t detail);
void kt_put_attributes(kt_buffer *out, const kt_tables *tables, uint32_t detail);

/* The fewest digits that read back as the same number, which must be finite. */
void kt_put_real(kt_buffer *out, double value);

#endif
