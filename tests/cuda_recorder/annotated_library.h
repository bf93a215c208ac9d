#ifndef KT_TESTS_ANNOTATED_LIBRARY_H
#define KT_TESTS_ANNOTATED_LIBRARY_H

/* Calls `inside` in the range "in the library" of the domain "library". */
__attribute__((visibility("default"))) void annotated_library_work(void (*inside)(void));

#endif
