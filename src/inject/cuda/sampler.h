/* --counters: the GPU samples its own performance counters at a fixed interval, and no kernel is replayed.
 * The counters are the whole GPU's, so they take in the work of other processes too. Thread-safe. */
#ifndef KT_INJECT_CUDA_SAMPLER_H
#define KT_INJECT_CUDA_SAMPLER_H

#include "inject/cuda/devices.h"

/* Sets sampling up before it returns, so that the first kernel is seen, or says why it cannot. May be repeated. */
void sampler_watch(const gpu_device *device);
void sampler_switch(bool on);
void sampler_finish(void);

#endif
