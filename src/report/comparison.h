/* A comparison as a document and as JSON. */
#ifndef KT_REPORT_COMPARISON_H
#define KT_REPORT_COMPARISON_H

#include "analysis/compare/comparison.h"
#include "report/document.h"

/* Lists the `top` rows that moved most. */
void kt_write_comparison(const kt_comparison *comparison, size_t top, kt_document *document);
void kt_write_comparison_json(const kt_comparison *comparison, kt_buffer *out);

#endif
