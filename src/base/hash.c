#include "base/hash.h"

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t crc_of_words(uint32_t crc, const unsigned char *bytes, size_t words)
{
    for (uint64_t word; words; words--, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        crc = (uint32_t)__builtin_ia32_crc32di(crc, word);
    }
    return crc;
}
#endif

uint32_t kt_crc32c(const void *bytes, size_t size)
{
    const unsigned char *next = bytes;
    uint32_t crc = UINT32_MAX;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2")) {
        crc = crc_of_words(crc, next, size / 8);
        next += size - size % 8;
        size %= 8;
    }
#endif
    while (size--) {
        crc ^= *next++;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (0x82f63b78 & -(crc & 1));
    }
    return ~crc;
}
