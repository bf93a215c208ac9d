/* A fast hash for tables and stable names: the same in every run, and no defence against an adversary. */
#ifndef KT_BASE_HASH_H
#define KT_BASE_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t kt_hash_mix(uint64_t hash, uint64_t value)
{
    __extension__ typedef unsigned __int128 wide;
    wide product = (wide)(hash ^ value ^ UINT64_C(0xa0761d6478bd642f)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t kt_hash_bytes(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint64_t hash = kt_hash_mix(0, size);
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = kt_hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *next++;
    return kt_hash_mix(hash, word);
}

static inline uint64_t kt_hash_text(const char *text)
{
    return kt_hash_bytes(text, strlen(text));
}

/* The checksum of files. */
uint32_t kt_crc32c(const void *bytes, size_t size);

#endif
