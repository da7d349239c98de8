// Every row of the library is documented, and its example gives the result that it shows.
#include <ctype.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "interpreter/display/show.h"
#include "interpreter/vm/session.h"
#include "stdlib/topics.h"
#include "tensor/formats/text/number.h"
#include "tests/unit/interpreter/memory_host.h"
#include "tests/unit/test.h"

static bool numbers_agree(const ParsedNumber *got, const ParsedNumber *shown) {
    if (got->kind != TS_NUMBER_FLOAT || shown->kind != TS_NUMBER_FLOAT)
        return got->kind == shown->kind && got->real == shown->real;
    return fabs(got->real - shown->real) <= 1e-4 + 5e-4 * fabs(shown->real);
}

// Gives what follows the number that a text starts with, or NULL if it starts with none.
static const char *scan_number(const char *text, ParsedNumber *number) {
    const char *digits = *text == '-' ? text + 1 : text;
    if (!isdigit((unsigned char)*digits))
        return NULL;
    return ts_scan_number(text, text + strlen(text), number);
}

// Whether two literals are the same, but for the last digits of floats and the sign of zero.
static bool literals_agree(const char *got, const char *shown) {
    while (*got && *shown) {
        ParsedNumber a, b;
        const char *after_a = scan_number(got, &a);
        const char *after_b = scan_number(shown, &b);
        if (after_a && after_b) {
            if (!numbers_agree(&a, &b))
                return false;
            got = after_a;
            shown = after_b;
        } else {
            if (*got != *shown)
                return false;
            got++;
            shown++;
        }
    }
    return *got == *shown;
}

TEST(literals_are_compared) {
    ck_assert(literals_agree("[0.33333334, -0.0]", "[0.3333, 0.0]"));
    ck_assert(!literals_agree("[0.33333334]", "[0.3343]"));
    ck_assert(!literals_agree("[1]", "[1.0]"));
    ck_assert(!literals_agree("{a: 1}", "{b: 1}"));
    ck_assert(!literals_agree("(1, 2)", "(1, 2) "));
}
END_TEST

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void check_example(const LibraryRow *row, FILE *problems) {
    char folder[] = "/tmp/tsl-example-XXXXXX";
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    MemoryHost *memory = memory_host_new();
    Vm *vm = memory->vm;
    ASSERT_OK(session_bind(vm, "args", value_tensor(ts_new(ts_strong(TS_STR), TS_SHAPE(0)))));

    SessionInput input = {.path = row->signature, .text = row->example, .length = strlen(row->example)};
    Value result;
    Sink text = {0};
    SessionOutcome outcome = session_run(vm, &input, &result);
    if (outcome == SESSION_FAILED || !show_literal(&text, result, SHOW_WHOLE))
        session_report(vm);
    const char *messages = memory_host_take(&memory->messages);
    // An example may write messages of its own, but must not be given an error or a warning.
    if (strstr(messages, "error: ") || strstr(messages, "warning: "))
        fputs(messages, problems);
    else if (!literals_agree(ts_sink_cstring(&text), row->result))
        fprintf(problems, "%s: the example gives %s, not %s\n", row->signature, ts_sink_cstring(&text), row->result);
    ts_sink_free(&text);
    value_release(result);
    memory_host_free(memory);
    ck_assert(chdir("/") == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void check_row(const LibraryRow *row, FILE *problems) {
    if (!row->function)
        fprintf(problems, "%s: it needs a function\n", row->signature);
    else if (*row->signature == '_')
        return;
    else if (!row->doc || !*row->doc || !row->example || !row->result)
        fprintf(problems, "%s: it lacks a doc, an example or a result\n", row->signature);
    else if (!memmem(row->example, strlen(row->example), row->signature, library_name_length(row)))
        fprintf(problems, "%s: the example does not use it\n", row->signature);
    else
        check_example(row, problems);
}

TEST(every_row_has_a_true_example) {
    char *report;
    size_t length;
    FILE *problems = open_memstream(&report, &length);
    ck_assert(problems);
    for (const LibraryTopic *const *topic = stdlib_topics; *topic; topic++)
        for (size_t i = 0; i < (*topic)->count; i++)
            check_row(&(*topic)->rows[i], problems);
    ck_assert(fclose(problems) == 0);
    fputs(report, stderr);
    free(report);
    ck_assert_msg(length == 0, "the rows listed above are wrong");
}
END_TEST
