int main(void)
{
    /* The page's code goes here. */

    kt_trace_destroy(trace);
    return 0;
}
