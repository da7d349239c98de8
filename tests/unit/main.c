// Runs the registered tests. CK_RUN_SUITE=memory runs those of memory.c alone.
#include <stdio.h>
#include <stdlib.h>

#include "tensor/core/memory.h"
#include "tensor/graph/temporaries.h"
#include "tests/unit/test.h"

enum { SECONDS_PER_TEST = 300, SUITE_NAME_MAX = 64, SUITES_MAX = 128 };

static struct {
    const char *file;
    char name[SUITE_NAME_MAX];
    TCase *tests;
} suites[SUITES_MAX];
static int suite_count;
static SRunner *runner;
static uint64_t random_state;

uint64_t test_random(void) {
    random_state += 0x9e3779b97f4a7c15U;
    uint64_t bits = (random_state ^ random_state >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

int64_t test_below(int64_t limit) {
    return (int64_t)(test_random() % (uint64_t)limit);
}

double test_uniform(double low, double high) {
    return low + (high - low) * (double)(test_random() >> 11) * 0x1p-53;
}

static void start(void) {
    random_state = 0;
}

static void check_nothing_is_live(void) {
    ck_assert_msg(ts_tmp_is_idle(), "a mark of temporaries was not ended");
    ck_assert_msg(ts_memory_live() == 0, "%zu bytes were left allocated", ts_memory_live());
}

static TCase *tests_of(const char *file) {
    for (int i = 0; i < suite_count; i++)
        if (strcmp(suites[i].file, file) == 0)
            return suites[i].tests;
    if (suite_count == SUITES_MAX)
        abort();
    const char *base = strrchr(file, '/') + 1;
    char *name = suites[suite_count].name;
    snprintf(name, SUITE_NAME_MAX, "%.*s", (int)strcspn(base, "."), base);
    TCase *tests = tcase_create(name);
    tcase_set_timeout(tests, SECONDS_PER_TEST);
    tcase_add_checked_fixture(tests, start, check_nothing_is_live);
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, tests);
    if (!runner)
        runner = srunner_create(NULL);
    srunner_add_suite(runner, suite);
    suites[suite_count].file = file;
    return suites[suite_count++].tests = tests;
}

void test_register(const TTest *test) {
    tcase_add_test(tests_of(test->file), test);
}

int main(void) {
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
