#include "inject/cuda/origins.h"

#include "base/os/thread.h"
#include "inject/host/stacks.h"

/* Nothing tells when the last record of a node or a launch has come, so those that go unused are forgotten: once this
 * many are known they become the older generation, from which a look-up rescues them. */
#define GENERATION_SIZE ((size_t)1 << 18)

#define LAUNCH_BIT (UINT64_C(1) << 63) /* sets a correlation id apart from a node's */

typedef struct generation {
    kt_map numbers; /* from a key to its origin in `origins` */
    kt_interner origins;
} generation;

static struct {
    atomic_bool has_launches;
    kt_mutex lock;
    generation newer, older;
} self;

/* These three need the lock. */

static void put(uint64_t key, origin kept)
{
    if (self.newer.numbers.count >= GENERATION_SIZE || self.newer.origins.entries.count >= GENERATION_SIZE) {
        generation emptied = self.older;
        kt_map_clear(&emptied.numbers);
        kt_interner_clear(&emptied.origins);
        self.older = self.newer;
        self.newer = emptied;
    }
    uint32_t number = kt_intern(&self.newer.origins, &kept, sizeof kept);
    if (number != KT_NONE)
        kt_map_put(&self.newer.numbers, key, number);
}

static bool get_from(const generation *generation, uint64_t key, origin *found)
{
    uint32_t number = (uint32_t)kt_map_get(&generation->numbers, key);
    if (number)
        memcpy(found, kt_interner_get(&generation->origins, number).bytes, sizeof *found);
    return number;
}

static bool get(uint64_t key, origin *found)
{
    if (get_from(&self.newer, key, found))
        return true;
    if (!get_from(&self.older, key, found))
        return false;
    put(key, *found);
    return true;
}

void origins_note_launch(uint32_t correlation)
{
    origin launch = {.collective = nccl_launching()};
    if (KT_LIKELY(!launch.collective.communicator))
        return;
    self.has_launches = true;
    kt_lock(&self.lock);
    put(LAUNCH_BIT | correlation, launch);
    kt_unlock(&self.lock);
}

void origins_note_node(const CUpti_GraphData *graph)
{
    uint64_t node = 0;
    origin capture = {nccl_launching(), kt_stack_of_call(0)};
    if ((!capture.stack && !capture.collective.communicator) || driver.cuptiGetGraphNodeId(graph->node, &node))
        return;
    kt_lock(&self.lock);
    if (!get(node, &(origin){0}))
        put(node, capture);
    kt_unlock(&self.lock);
}

void origins_note_clone(const CUpti_GraphData *graph)
{
    uint64_t node = 0;
    uint64_t original = 0;
    if (driver.cuptiGetGraphNodeId(graph->node, &node) || driver.cuptiGetGraphNodeId(graph->originalNode, &original))
        return;
    origin capture = {0};
    kt_lock(&self.lock);
    if (get(original, &capture) || get(node, &(origin){0}))
        put(node, capture);
    kt_unlock(&self.lock);
}

origin origins_find(uint32_t correlation, uint64_t node)
{
    origin found = {0};
    if (!node && !self.has_launches)
        return found;
    kt_lock(&self.lock);
    get(node ? node : LAUNCH_BIT | correlation, &found);
    if (!node)
        kt_map_take(&self.newer.numbers, LAUNCH_BIT | correlation);
    kt_unlock(&self.lock);
    return found;
}
