/* As scopes.c, on the tests' driver. Its calls cost little and always the same, so kerntime's own share stands out. */
#include "scope_cost.h"
#include "webgpu/fake_driver.h"

static kt_wgpu *gpu;
static kt_wgpu_object encoder = {KT_WGPU_ENCODER, NULL};
static void *queries;

static void scopes(void)
{
    for (int i = 0; i < BURST; i++)
        kt_wgpu_end_(gpu, encoder, kt_wgpu_begin_static_(gpu, encoder, "scope"));
}

static void bare_calls(void)
{
    for (uint32_t i = 0; i < BURST; i++) {
        fake_driver.push_group(encoder, "scope", sizeof "scope" - 1);
        fake_driver.write_timestamp(encoder, queries, 2 * i);
        fake_driver.write_timestamp(encoder, queries, 2 * i + 1);
        fake_driver.pop_group(encoder);
    }
}

static void settle(void)
{
    void *commands = kt_wgpu_finish_(gpu, encoder.handle, NULL);
    fake.now_ns = kt_now_ns();
    kt_wgpu_submit_(gpu, NULL, 1, &commands);
    fake_driver.release((kt_wgpu_object){KT_WGPU_COMMAND_BUFFER, commands});
    fake_driver.release(encoder);
    encoder.handle = fake_driver.create_encoder(NULL);
}

int main(void)
{
    fake.period_ns = 1;
    fake.capabilities = KT_WGPU_AT_PASS_BOUNDARIES | KT_WGPU_IN_ENCODERS;
    kt_wgpu_device_desc desc = KT_DESC(kt_wgpu_device_desc, .driver = &fake_driver, .device = &fake,
                                       .capabilities = fake.capabilities, .timestamp_period_ns = fake.period_ns);
    kt_profiler *profiler;
    if (kt_profiler_create(NULL, &profiler) != KT_OK || kt_wgpu_create_(profiler, &desc, &gpu) != KT_OK)
        return 2;
    queries = fake_driver.create_query_set(NULL, 2 * BURST);
    encoder.handle = fake_driver.create_encoder(NULL);
    int status = print_scope_cost(&(scope_cost){profiler, scopes, bare_calls, settle});
    kt_profiler_destroy(profiler);
    return status;
}
