/* A library that is linked to the driver's wait for a value in memory, and never calls it. */
__attribute__((weak)) int cuStreamWaitValue32_v2(void);

__attribute__((visibility("default"))) int (*const wait_for_value)(void) = cuStreamWaitValue32_v2;
