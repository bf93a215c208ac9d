#include "fake_features.h"

#include "base/clock.h"
#include "fake/fake.h"

#include <unistd.h>

void allocate_unified_memory(void)
{
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged});
}

/* The GPU is the second one, and the host's id is that of the first. */
static void migrate(bool is_upload, CUpti_ActivityUnifiedMemoryMigrationCause cause, uint64_t bytes)
{
    CUpti_ActivityUnifiedMemoryCounter2 record = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = is_upload ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                                 : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
        .value = bytes,
        .srcId = !is_upload,
        .dstId = is_upload,
        .flags = cause};
    fake_make_call(&(fake_call){.record.migration = record, .duration_ns = 1});
}

void migrate_pages(void)
{
    migrate(true, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE, 4096);
    migrate(true, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH, 61440);
    migrate(true, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER, 1 << 20);
    migrate(false, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION, 2 << 20);
}

static void fault_many(int count)
{
    fake_make_call(&(fake_call){.record.migration = {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                                     CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                                                     .value = 4096},
                                .copies = count - 1,
                                .duration_ns = 1});
}

/* Slowly enough for a busy machine, and too fast for the recorder's usual flushes. */
void migrate_steadily(void)
{
    for (int i = 0; i < 20; i++) {
        fault_many(1000);
        usleep(20000);
    }
}

void migrate_in_a_flood(void)
{
    fault_many(10000);
    usleep(100000);
}

/* Each thread has a buffer of its own, so the records of one address need not come in the order of their times. */
void free_out_of_order(void)
{
    static const int moments[] = {1, 3, 5, 0, 2, 4};
    uint64_t start = (uint64_t)kt_now_ns();
    usleep(1);
    for (size_t i = 0; i < sizeof moments / sizeof *moments; i++)
        fake_make_call(&(fake_call){
            .record.memory = {.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                              .memoryOperationType = moments[i] % 2 ? CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                                                                    : CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION,
                              .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
                              .address = 0x1000,
                              .bytes = 1000 * (uint64_t)(moments[i] / 2 + 1),
                              .timestamp = start + (uint64_t)moments[i]}});
}

static void instantiate(uint64_t flags)
{
    cuGraphInstantiateWithParams_params parameters = {.instantiateParams =
                                                          &(CUDA_GRAPH_INSTANTIATE_PARAMS){.flags = flags}};
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithParams, .parameters = &parameters});
}

void instantiate_for_host(void)
{
    instantiate(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    fake_make_call(&(fake_call){.id = CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags});
}

void instantiate_for_device(void)
{
    instantiate(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
}
