#include "fake_features.h"

#include "fake/fake.h"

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

void make_conditional_node(void)
{
    fake.trace_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
                    (CUpti_GraphData){.nodeType = CU_GRAPH_NODE_TYPE_CONDITIONAL});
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
