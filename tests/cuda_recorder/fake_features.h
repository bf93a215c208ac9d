/* The parts of fake_cuda_program that use unified memory and unusual graphs. */
#ifndef KT_TESTS_FAKE_FEATURES_H
#define KT_TESTS_FAKE_FEATURES_H

void allocate_unified_memory(void);
void migrate_pages(void);
void make_conditional_node(void);
void instantiate_for_host(void);
void instantiate_for_device(void);

#endif
