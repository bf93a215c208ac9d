/* CUPTI's activity buffers: handing them out, getting them back in time, and accounting for what is not in them. */
#ifndef KT_INJECT_CUDA_ACTIVITY_H
#define KT_INJECT_CUDA_ACTIVITY_H

#include "inject/cuda/driver.h"

#include <stdatomic.h>

#define ACTIVITY_KIND_LIMIT 64
typedef _Atomic uint64_t activity_kinds;

/* Kinds past the limit are none of the recorder's, and share a bit. */
static inline uint64_t activity_bit(CUpti_ActivityKind kind)
{
    return UINT64_C(1) << KT_MIN(kind, ACTIVITY_KIND_LIMIT - 1);
}

bool activity_is_recorders(CUpti_ActivityKind kind);

/* Once in a process: a clock that is registered again puts later records on another one. */
CUptiResult activity_attach(void);

/* A kind is traced while the recorder or the guest wants it. The two must not run at once. */
void activity_switch(bool on);
CUptiResult activity_switch_for_guest(CUpti_ActivityKind kind, bool on, bool is_serial);

/* As cuptiActivityGetNextRecord, but every kernel's record is of the concurrent kind. */
CUptiResult activity_next_record(uint8_t *buffer, size_t used, CUpti_Activity **record);

/* As CUPTI's functions of like names, but with no harm to the recorder's own records. */
CUptiResult activity_flush_for_guest(uint32_t flags);
CUptiResult activity_configure_for_guest(CUpti_ActivityUnifiedMemoryCounterConfig *counters, uint32_t count);
size_t activity_take_guests_drops(void);

/* Once, and not during a switch: has unified memory's migrations traced too from now on. */
void activity_add_migrations(bool is_on);

/* A switch leaves their tracing on, since its end loses those that CUPTI has not been asked for. The flush, which is
 * false if it is off, must come with no lock held; the stop, not during a switch. */
bool activity_flush_migrations(void);
void activity_stop_migrations(void);

/* Asks now and then for the buffers whose work has finished, so that a process that is killed loses little. */
void activity_collect(void);

/* Asks for all the rest. `launches` kernels are known to have been launched. */
void activity_finish(int64_t launches);

/* Likewise, but first gives the work that is under way a moment to end. Tracing may come on again afterwards. */
void activity_settle(int64_t launches);

#endif
