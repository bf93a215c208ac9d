/* What every C test includes: cmocka, and a few helpers. */
#ifndef KT_TESTS_SUPPORT_TEST_H
#define KT_TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/status.h"

/* What a test program exits with when what it needs is absent. Print the reason first. */
#define TEST_SKIPPED 77

#define assert_ok(call)                                 \
    do {                                                \
        if ((call) != KT_OK)                            \
            fail_msg("%s: %s", #call, kt_last_error()); \
    } while (0)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance) \
    check_near((double)(value), (double)(expected), (double)(tolerance), __FILE__, __LINE__)

void check_contains(const char *text, const char *part, const char *file, int line);
void check_near(double value, double expected, double tolerance, const char *file, int line);

/* A path in a folder that is removed at exit. It stays valid until then. */
const char *test_path(const char *name);

/* A seeded random number below `limit`. */
static inline uint64_t test_random(uint64_t *seed, uint64_t limit)
{
    return kt_hash_mix(kt_hash_mix(0, ++*seed), 1) % limit;
}

#endif
