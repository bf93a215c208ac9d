/* report_sample NAME: writes every kind of report on the sample trace into the current folder, in the user's locale,
 * and prints that locale's decimal point. */
#include "sample.h"

#include <kerntime/report.h>

#include <locale.h>

static bool save(const kt_trace *trace, bool is_full, kt_report_format format, const char *path)
{
    kt_report *report;
    kt_status status = kt_report_create(trace, &KT_DESC(kt_report_desc, .is_full = is_full), &report);
    if (status == KT_OK)
        status = kt_report_save(report, format, path);
    kt_report_destroy(report);
    if (status != KT_OK)
        fprintf(stderr, "%s\n", kt_last_error());
    return status == KT_OK;
}

int main(int count, char **arguments)
{
    if (count != 2)
        return 2;
    setlocale(LC_ALL, "");
    puts(localeconv()->decimal_point);
    kt_trace *trace = sample_trace(arguments[1]);
    bool is_saved = save(trace, false, KT_REPORT_TEXT, "brief.txt") && save(trace, true, KT_REPORT_TEXT, "full.txt") &&
                    save(trace, false, KT_REPORT_JSON, "report.json") &&
                    save(trace, false, KT_REPORT_MARKDOWN, "report.md") &&
                    save(trace, false, KT_REPORT_HTML, "report.html");
    kt_trace_destroy(trace);
    return !is_saved;
}
