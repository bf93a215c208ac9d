int main(void)
{
    kt_profiler *profiler;
    if (kt_profiler_create(NULL, &profiler) != KT_OK)
        return 1;

    /* The page's code goes here. */

    kt_profiler_destroy(profiler);
    return 0;
}
