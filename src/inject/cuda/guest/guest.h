/* The guest is a profiler of the program's own, such as torch.profiler or jax.profiler. CUPTI serves one client, so the
 * recorder stays that client, and plays CUPTI to the guest. Both see all the work of their own time.
 *
 *     functions   stand for CUPTI's, in its symbol table and wherever those are bound already
 *     copies      points the symbols of any other copy of CUPTI at ours
 *     earlier     finds a guest that came first, which keeps CUPTI
 *     callbacks   the guest's subscription
 *     buffers     copies the records that are the guest's into its own buffers
 *     clock       puts their times on its clock
 *     owners      whose a record is, by who was tracing when its call was made
 *
 * None of it needs the recorder to be live, since a guest goes on after a visit and during the exit. */
#ifndef KT_INJECT_CUDA_GUEST_GUEST_H
#define KT_INJECT_CUDA_GUEST_GUEST_H

#include "inject/cuda/driver.h"
#include "inject/redirect/library.h"

/* Once, with CUPTI held and no thread paused. */
void guest_admit(CUpti_SubscriberHandle ours);

/* Gives what stands for a function of CUPTI's. */
redirector guest_redirect;

/* copies.c. Both those that are loaded and those that will be, once our own copy's symbols are redirected. */
void guest_redirect_copies(void);

bool guest_is_cupti(const char *path);

/* earlier.c. Whether a tool is tracing already. It may do so without subscribing, and no call of CUPTI's tells. */
bool guest_came_first(void);

/* callbacks.c. Those that return a result do as CUPTI's function of a like name. */

CUptiResult guest_subscribe(CUpti_CallbackFunc callback, void *user);
void guest_unsubscribe(void);
void guest_want_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, bool is_wanted);
void guest_want_domain(CUpti_CallbackDomain domain, bool is_wanted);

/* For each of CUPTI's callbacks, once calls_filter.has_guest. */
void guest_notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* buffers.c */

typedef struct guest_buffer_functions {
    kt_function request, complete;
    bool are_scoped; /* of the types that cuptiActivityRegisterCallbacks_v2 takes */
} guest_buffer_functions;

void guest_set_buffer_functions(guest_buffer_functions functions);
CUptiResult guest_want_kind(CUpti_ActivityKind kind, bool is_wanted);
CUptiResult guest_flush(uint32_t flags);
void guest_forget_activity(void);

/* For each buffer that CUPTI gives back, with no lock held. */
void guest_take_records(uint8_t *buffer, size_t used);

/* clock.c. Null is CUPTI's usual clock. */

void guest_set_clock(CUpti_TimestampCallbackFunc clock);
uint64_t guest_now(void);

/* The present moment on the recorder's clock and on the guest's, and how much faster the guest's runs. */
typedef struct clock_scale {
    uint64_t ours, theirs;
    double rate;
} clock_scale;

clock_scale guest_measure_clock(void);
void guest_convert_times(CUpti_Activity *record, size_t size, clock_scale scale);

/* owners.c */

enum {
    OWNER_RECORDER = 1,
    OWNER_GUEST = 2
};

/* That owner begins or ends tracing. */
void owners_switch(unsigned owner, bool on);

/* At the start of each call, once there is a guest. */
void owners_note_call(uint32_t correlation);

/* Those flags, for a kind of record that the recorder traces too. */
unsigned owners_of(const CUpti_Activity *record);

#endif
