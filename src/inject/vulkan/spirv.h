/* Reads the workgroup sizes of a SPIR-V module's compute entry points, and what it calls things. It accepts any bytes.
 */
#ifndef KT_INJECT_VULKAN_SPIRV_H
#define KT_INJECT_VULKAN_SPIRV_H

#include "base/memory.h"

/* Later entry points of a module have no known size. */
#define KT_SPIRV_ENTRY_LIMIT 256

typedef struct kt_spirv_dimension {
    uint32_t size; /* 0 if it is not known */
    bool is_specialised;
    uint32_t specialisation; /* the constant that replaces the size, if a pipeline gives it */
} kt_spirv_dimension;

typedef struct kt_spirv_entry {
    uint64_t name_hash; /* its kt_hash_text */
    kt_spirv_dimension dimensions[3];
} kt_spirv_entry;

typedef KT_ARRAY(kt_spirv_entry) kt_spirv_entries;

/* Fills an empty array, which the caller frees. A damaged module, or a lack of memory, gives fewer entries or sizes. */
void kt_spirv_read(const uint32_t *words, size_t word_count, kt_spirv_entries *entries);

#define KT_SPIRV_HINT_SIZE 48

/* The best that the module offers to know it by: its source file, its largest function that is no entry point, or its
 * first resource. "" if it has been stripped of names. */
void kt_spirv_hint(const uint32_t *words, size_t word_count, char hint[KT_SPIRV_HINT_SIZE]);

#endif
