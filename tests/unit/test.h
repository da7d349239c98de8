// What every unit test file includes. Each file is one Check suite, named after it.
#ifndef TESTS_UNIT_TEST_H
#define TESTS_UNIT_TEST_H

#include <check.h>
#include <stdint.h>
#include <string.h>

#include "tensor/core/error.h"

void test_register(const TTest *test);

// Defines and registers a test. It runs in a process of its own, and fails if it leaves memory allocated.
#define TEST(name)                                                   \
    static const TTest *name;                                        \
    __attribute__((constructor)) static void name##_register(void) { \
        test_register(name);                                         \
    }                                                                \
    START_TEST(name)

// Asserts that a call succeeded, and shows the library's message if it did not.
#define ASSERT_OK(call) ck_assert_msg((call), "%s: %s", #call, ts_error_message())

// Asserts that a call failed with a message that contains `part`.
#define ASSERT_FAILS(call, part)                                                                            \
    do {                                                                                                    \
        ts_error_clear();                                                                                   \
        ck_assert_msg(!(call), "%s succeeded", #call);                                                      \
        ck_assert_msg(strstr(ts_error_message(), part), "\"%s\" lacks \"%s\"", ts_error_message(), (part)); \
    } while (0)

// Seeded random numbers: each test sees the same sequence on every run.
uint64_t test_random(void);
int64_t test_below(int64_t limit);
double test_uniform(double low, double high);

#endif
