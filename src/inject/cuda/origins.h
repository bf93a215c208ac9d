/* What was known when work was launched or captured into a graph, kept until CUPTI delivers its record. Thread-safe. */
#ifndef KT_INJECT_CUDA_ORIGINS_H
#define KT_INJECT_CUDA_ORIGINS_H

#include "inject/cuda/driver.h"
#include "inject/cuda/nccl.h"

typedef struct origin {
    collective collective;
    uint64_t stack; /* of a graph's node alone, since other work has its launch's */
} origin;

/* Before a kernel's launch call. */
void origins_note_launch(uint32_t correlation);

/* CUPTI's callbacks for the nodes of graphs. Instantiating a graph clones each of them. */
void origins_note_node(const CUpti_GraphData *graph);
void origins_note_clone(const CUpti_GraphData *graph);

/* For an activity record. `node` is 0 outside a graph. */
origin origins_find(uint32_t correlation, uint64_t node);

#endif
