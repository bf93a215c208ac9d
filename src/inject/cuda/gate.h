/* Keeps launches and copies out of the driver for the moment in which tracing is switched. CUPTI is not safe against a
 * switch in the middle of such a call: 12.9 can deadlock, and 13.0 can free a part of a copy's record twice.
 *
 * Every wait here has a limit, since the call that is waited for may itself be waiting for one that is held back. */
#ifndef KT_INJECT_CUDA_GATE_H
#define KT_INJECT_CUDA_GATE_H

/* At the start and the end of such a call. An end with no start is passed over. */
void gate_enter(void);
void gate_leave(void);

/* Returns when no call is under way, or after a second. For one thread at a time, outside such calls. */
void gate_shut(void);
void gate_open(void);

#endif
