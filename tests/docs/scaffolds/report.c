#include <unistd.h>

int main(void)
{
    kt_trace *trace;
    if (kt_trace_open("kerntime.ktrace", &trace) != KT_OK)
        return 1;

    /* The page's code goes here. */

    kt_trace_destroy(trace);
    return access("report.html", R_OK);
}
