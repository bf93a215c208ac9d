/* WebGPU does not say whose a pass is. This table leads from the open ones to their encoders' recorders. */
#include "backend/webgpu/device.h"

#include "base/hash.h"

/* Finds the entry that holds `wanted`, searching from where the pass belongs. */
static kt_wgpu_pass *find_entry(kt_wgpu *wgpu, const void *pass, const void *wanted)
{
    size_t first = kt_hash_mix(0, (uintptr_t)pass);
    for (size_t i = 0; i < KT_WGPU_PASS_LIMIT; i++) {
        kt_wgpu_pass *entry = &wgpu->passes[(first + i) % KT_WGPU_PASS_LIMIT];
        void *handle = atomic_load_explicit(&entry->handle, memory_order_acquire);
        if (handle == pass || handle == wanted)
            return entry;
    }
    return NULL;
}

kt_recorder *kt_wgpu_recorder_of_pass(kt_wgpu *wgpu, const void *pass)
{
    kt_wgpu_pass *entry = find_entry(wgpu, pass, pass);
    return entry ? atomic_load_explicit(&entry->recorder, memory_order_relaxed) : NULL;
}

/* An entry that has the address already is of a pass that was ended without kerntime. */
kt_wgpu_pass *kt_wgpu_remember_pass(kt_wgpu *wgpu, void *pass, kt_recorder *recorder)
{
    for (kt_wgpu_pass *entry; (entry = find_entry(wgpu, pass, NULL));) {
        void *handle = NULL;
        if (atomic_compare_exchange_strong(&entry->handle, &handle, pass) || handle == pass) {
            atomic_store_explicit(&entry->recorder, recorder, memory_order_relaxed);
            return entry;
        }
    }
    return NULL;
}

void kt_wgpu_forget_pass(kt_recorder *recorder)
{
    kt_wgpu_recording *recording = kt_wgpu_recording_of(recorder);
    if (recording->pass && atomic_load_explicit(&recording->pass->recorder, memory_order_relaxed) == recorder) {
        atomic_store_explicit(&recording->pass->recorder, NULL, memory_order_relaxed);
        atomic_store_explicit(&recording->pass->handle, NULL, memory_order_release);
    }
    recording->pass = NULL;
    recording->group_counts[1] = 0;
}
