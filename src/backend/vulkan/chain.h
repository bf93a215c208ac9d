/* Reading and editing the pNext chains that a program passes. They are const, and may lie in read-only memory. */
#ifndef KT_BACKEND_VULKAN_CHAIN_H
#define KT_BACKEND_VULKAN_CHAIN_H

#include "backend/vulkan/driver.h"
#include "base/arena.h"

/* The first struct of the type, or null. */
const void *kt_vk_chain_find(const void *chain, VkStructureType type);

/* Copies the chain as far as the struct of this type, points *chain at the copy, and returns that struct's copy.
 * Null, with *chain unchanged, if there is none, memory runs out, or one of an unknown size comes before it. */
void *kt_vk_chain_edit(kt_arena *arena, const void **chain, VkStructureType type);

#endif
