// Two sessions in one process, run in turn. Each has only what its own host gave it.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "stdlib/files/output.h"
#include "tests/unit/interpreter/memory_host.h"
#include "tests/unit/test.h"

#define PROCESS_INPUT "666\n"

static MemoryHost *first;
static MemoryHost *second;

// Files stand in for the standard streams during a test.
static FILE *stand_ins[STDERR_FILENO + 1];
static int saved_streams[STDERR_FILENO + 1];

static void begin(void) {
    ck_assert(fflush(NULL) == 0);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        stand_ins[stream] = tmpfile();
        saved_streams[stream] = dup(stream);
        ck_assert(stand_ins[stream] && saved_streams[stream] >= 0);
        ck_assert_int_eq(dup2(fileno(stand_ins[stream]), stream), stream);
    }
    ck_assert(pwrite(STDIN_FILENO, PROCESS_INPUT, strlen(PROCESS_INPUT), 0) > 0);
    first = memory_host_new();
    second = memory_host_new();
}

// A stream that was read or written has moved from its start.
static void end(void) {
    memory_host_free(first);
    memory_host_free(second);
    ck_assert(fflush(NULL) == 0);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        off_t position = lseek(stream, 0, SEEK_CUR);
        ck_assert_int_eq(dup2(saved_streams[stream], stream), stream);
        ck_assert(close(saved_streams[stream]) == 0 && fclose(stand_ins[stream]) == 0);
        ck_assert_msg(position == 0, "descriptor %d was used", stream);
    }
}

// Runs an entry, and writes its result or reports its failure.
static void enter_with(MemoryHost *memory, const char *text, SessionInput input) {
    input.path = "entry";
    input.text = text;
    input.length = strlen(text);
    input.interactive = true;
    Value result;
    SessionOutcome outcome = session_run(memory->vm, &input, &result);
    if (outcome == SESSION_FAILED || !output_write(memory->vm, result))
        session_report(memory->vm);
    value_release(result);
}

static void enter(MemoryHost *memory, const char *text) {
    enter_with(memory, text, (SessionInput){0});
}

#define ASSERT_IS(sink, expected) ck_assert_str_eq(memory_host_take(&(sink)), expected)
#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
#define ASSERT_LACKS(text, part) ck_assert_msg(!strstr(text, part), "\"%s\" has \"%s\"", text, part)

static void assert_message(MemoryHost *memory, const char *part) {
    const char *messages = memory_host_take(&memory->messages);
    ASSERT_HAS(messages, part);
}

static Terminal narrow_terminal(const Sink *sink) {
    (void)sink;
    return (Terminal){.interactive = true, .colour = true, .columns = 30, .rows = 12};
}

TEST(each_session_has_its_own_output_and_format) {
    begin();
    first->host.output_format = OUTPUT_JSON;
    second->host.output_format = OUTPUT_CSV;
    enter(first, "t = {s: [\"=a\"], n: [1]}; print(\"one\", end=\" \")");
    enter(second, "t = {s: [\"=b\"], n: [2]}; print(\"two\")");
    enter(first, "emit(t.n); t.s");
    enter(second, "t");
    second->host.raw_output = true;
    enter(second, "emit(t)");
    ASSERT_IS(first->output, "one [1]\n[\"=a\"]\n");
    ASSERT_IS(second->output, "two\ns,n\n'=b,2\ns,n\n=b,2\n");
    ASSERT_IS(first->messages, "");
    ASSERT_IS(second->messages, "");
    end();
}
END_TEST

TEST(each_session_has_its_own_messages) {
    begin();
    enter(first, "eprint(\"note\"); x = debug(1, \"x\")");
    enter(second, "unknown");
    ASSERT_IS(first->messages, "note\nx: 1\n");
    assert_message(second, "error: unknown name `unknown`\n --> entry:1:1\n");

    enter(first, "f(x) = x[5]; f([1]) + 1");
    enter(second, "y = jit(x => x[x > 0])([1.0])");
    assert_message(first, "call stack, innermost first:\n  in f, at entry:1:");
    assert_message(second, "warning: jit ran plainly");

    enter_with(first, "y = jit(x => x + 1)([1.0])", (SessionInput){.dump_plans = true});
    enter_with(second, "unknown", (SessionInput){.quiet = true});
    assert_message(first, "plan for the call at entry:1\n");
    ASSERT_IS(second->messages, "");
    ASSERT_IS(first->output, "");
    ASSERT_IS(second->output, "");
    end();
}
END_TEST

TEST(each_session_has_its_own_input_and_reading_options) {
    begin();
    first->input = "1\n2\n3\n";
    second->input = "9\n1,5\n2,0\n";
    second->host.reading = (ReadOptions){.skip = 1, .table = {.delimiter = ';', .decimal = TS_DECIMAL_COMMA}};
    enter(first, "sum(input)");
    enter(second, "rows |> map(x => 2 * x)");
    enter(first, "rows");
    enter(second, "input");
    ASSERT_IS(first->output, "6\n");
    ASSERT_IS(second->output, "3.0\n4.0\n");
    assert_message(first, "already read by `input`");
    assert_message(second, "already read by `rows`");
    end();
}
END_TEST

TEST(a_session_without_input_finds_it_empty) {
    begin();
    first->host.open_input = NULL;
    second->host.open_input = NULL;
    enter(first, "len(input)");
    enter(second, "len(collect(rows)!)");
    ASSERT_IS(first->output, "0\n");
    ASSERT_IS(second->output, "0\n");
    end();
}
END_TEST

TEST(a_warning_about_input_goes_to_the_session_that_reads_it) {
    begin();
    first->input = "name,n\ncaf\xe9,1\n";
    second->input = "name,n\nna\xefve,1\n";
    enter(first, "input.name");
    assert_message(first, "warning: the input: ");
    ASSERT_IS(second->messages, "");
    // This one is given on the reader's thread, while the session's own writes messages too.
    enter(second, "for row in prefetch(rows, 2) { eprint(row.name) }");
    const char *messages = memory_host_take(&second->messages);
    ASSERT_HAS(messages, "warning: the input: ");
    ASSERT_HAS(messages, "naïve\n");
    ASSERT_IS(first->messages, "");
    ASSERT_IS(first->output, "café\n");
    end();
}
END_TEST

TEST(only_a_terminal_gets_colour_elision_and_progress) {
    begin();
    first->console.output.terminal = narrow_terminal;
    first->console.messages.terminal = narrow_terminal;
    static const char program[] = "print(range(2000)); for _ in progress(range(3), \"busy\") { }; [1][2]";
    enter(first, program);
    enter(second, program);
    const char *text = memory_host_take(&first->output);
    ASSERT_LACKS(text, "1000");
    text = memory_host_take(&second->output);
    ASSERT_HAS(text, "1000");
    text = memory_host_take(&first->messages);
    ASSERT_HAS(text, "3/3");
    ASSERT_HAS(text, "\033[1;31merror");
    text = memory_host_take(&second->messages);
    ASSERT_LACKS(text, "3/3");
    ASSERT_LACKS(text, "\033");
    end();
}
END_TEST

// Starts a pass over the dataset that an entry gives, and takes one element.
static Value start_pass(MemoryHost *memory, const char *text) {
    Value dataset;
    SessionInput input = {.path = "entry", .text = text, .length = strlen(text)};
    ASSERT_OK(session_run(memory->vm, &input, &dataset) == SESSION_DONE);
    Value pass = dataset.as.native->class->iterate(memory->vm, dataset.as.native);
    value_release(dataset);
    ASSERT_OK(!value_failed(pass));
    ck_assert_int_eq(pass.as.native->class->next(memory->vm, pass.as.native).kind, VALUE_INT);
    return pass;
}

TEST(each_session_has_its_own_status_line) {
    begin();
    first->console.messages.terminal = narrow_terminal;
    second->console.messages.terminal = narrow_terminal;
    Value pass = start_pass(first, "progress(range(5))");
    assert_message(first, "0/5");

    // The second session's bar is its outermost, and so stays as a line, though the first's is still running.
    enter(second, "for _ in progress(range(2)) { }; eprint(\"done\")");
    const char *text = memory_host_take(&second->messages);
    ASSERT_HAS(text, "2/2");
    ASSERT_HAS(text, "\033[K\ndone\n");
    ASSERT_IS(first->messages, "");

    enter(first, "eprint(\"note\")");
    ASSERT_IS(first->messages, "\033[K\rnote\n");
    value_release(pass);
    assert_message(first, "1/5");
    end();
}
END_TEST

TEST(a_plot_fits_the_terminal_of_its_session) {
    begin();
    first->console.messages.terminal = narrow_terminal;
    enter(first, "plot.line([1, 3, 2])");
    enter(second, "plot.line([1, 3, 2])");
    const char *narrow = memory_host_take(&first->messages);
    const char *classic = memory_host_take(&second->messages);
    ASSERT_HAS(narrow, "\033[");
    ASSERT_LACKS(classic, "\033[");
    ck_assert_uint_lt(strlen(narrow), strlen(classic));
    end();
}
END_TEST

TEST(each_session_has_its_own_random_numbers) {
    static const char draw[] = "randn([2])";
    begin();
    ts_stream_seed(vm_random_stream(first->vm), 7);
    ts_stream_seed(vm_random_stream(second->vm), 7);
    enter(first, draw);
    enter(second, draw);
    enter(second, draw);
    enter(first, draw);
    const char *drawn = memory_host_take(&first->output);
    ck_assert_uint_gt(strlen(drawn), 0);
    ASSERT_IS(second->output, drawn);

    ts_stream_seed(vm_random_stream(first->vm), 7);
    ts_stream_seed(vm_random_stream(second->vm), 8);
    enter(first, draw);
    enter(second, draw);
    ck_assert_str_ne(memory_host_take(&first->output), memory_host_take(&second->output));
    end();
}
END_TEST

TEST(each_session_has_its_own_profile) {
    begin();
    ASSERT_OK(session_profile_start(first->vm));
    ASSERT_OK(session_profile_start(second->vm));
    enter(first, "a = sort([3, 1, 2])");
    enter(second, "b = exp([3.0, 1.0])");
    enter(first, "c = sort([5, 4])");
    session_profile_report(first->vm);
    session_profile_report(second->vm);
    const char *report = memory_host_take(&first->messages);
    ASSERT_HAS(report, "sort, 2 calls");
    ASSERT_LACKS(report, "exp");
    report = memory_host_take(&second->messages);
    ASSERT_HAS(report, "exp, 1 call");
    ASSERT_LACKS(report, "sort");
    end();
}
END_TEST

TEST(lost_output_fails_only_its_own_session) {
    begin();
    int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
    ck_assert_int_ge(full, 0);
    first->output = ts_sink_to(full, "the disk", NULL, 0);
    enter(first, "print(1)");
    enter(second, "print(2)");
    assert_message(first, "cannot write to the disk");
    ASSERT_IS(second->output, "2\n");
    ASSERT_IS(second->messages, "");
    first->output = (Sink){0};
    close(full);
    end();
}
END_TEST
