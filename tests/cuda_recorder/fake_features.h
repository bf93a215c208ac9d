/* The parts of fake_cuda_program that use unified memory and unusual graphs. */
#ifndef KT_TESTS_FAKE_FEATURES_H
#define KT_TESTS_FAKE_FEATURES_H

void allocate_unified_memory(void);
void migrate_pages(void);
void migrate_steadily(void);
void migrate_in_a_flood(void);
void free_out_of_order(void);
void instantiate_for_host(void);
void instantiate_for_device(void);

#endif
