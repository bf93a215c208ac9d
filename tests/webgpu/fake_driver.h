/* A WebGPU behind kerntime's function table, on a scripted clock. It fails the test wherever a real one would give a
 * validation error or hang. Work runs when it is submitted, and maps finish when the device is polled. */
#ifndef KT_TESTS_WEBGPU_FAKE_DRIVER_H
#define KT_TESTS_WEBGPU_FAKE_DRIVER_H

#include <kerntime/detail/webgpu_driver.h>

typedef struct fake_webgpu {
    _Atomic int64_t now_ns;
    double period_ns;
    unsigned capabilities;
    bool is_stalled;       /* no map finishes */
    bool refuses_submits;  /* as after a validation error: nothing in them runs */
    bool is_out_of_memory; /* query sets and buffers cannot be made */
    unsigned failing_maps; /* this many more fail */
    uint64_t (*tamper)(uint64_t ticks, uint64_t number);
    void (*on_poll)(void); /* a callback of the program's */

    uint64_t timestamp_count, group_count, submit_count, query_set_count;
    long live_objects;
} fake_webgpu;

extern fake_webgpu fake;
extern const kt_wgpu_driver fake_driver;

/* Time that passes on the GPU, in an encoder or a pass. */
void fake_webgpu_work(kt_wgpu_object target, int64_t ns);

/* Finishes every map, as a poll of a device that is not stalled does. */
void fake_finish_maps(void);

#endif
