/* What fake_cuda_program does with streams, events and collectives. */
#ifndef KT_TESTS_FAKE_WAITS_H
#define KT_TESTS_FAKE_WAITS_H

void use_events(void);
void use_blocking_streams(void);
void poll_in_loops(void);
void capture_events(void);
void run_collectives(void);

#endif
