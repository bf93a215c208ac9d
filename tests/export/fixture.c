/* export_fixture OUTPUT [INPUT]: in the environment's locale, writes the input or a random trace as Chrome JSON, and
 * prints a half as that locale does. */
#include "random_trace.h"

#include <kerntime/import.h>
#include <locale.h>
#include <stdio.h>

int main(int count, const char **arguments)
{
    if (count < 2 || !setlocale(LC_ALL, ""))
        return 2;
    kt_trace *trace = count == 2 ? random_trace(7, 3000) : NULL;
    kt_status status =
        trace ? KT_OK : kt_trace_import(&KT_DESC(kt_import_desc, .paths = &arguments[2], .path_count = 1), &trace);
    if (status == KT_OK)
        status = kt_trace_save_chrome(trace, arguments[1]);
    kt_trace_destroy(trace);
    printf("%.1f %s\n", 0.5, kt_last_error());
    return status != KT_OK;
}
