// The interpreter as its host sees it: entries that share names, interrupts, and allocations that fail.
#include <signal.h>
#include <sys/time.h>

#include "interpreter/session.h"
#include "interpreter/show.h"
#include "stdlib/topics.h"
#include "tests/unit/test.h"

static SessionOutcome enter(Vm *vm, const char *text, Value *result) {
    return session_run(vm, &(SessionInput){.path = "entry", .text = text, .length = strlen(text), .interactive = true},
                       result);
}

static void expect(Vm *vm, const char *text, const char *literal) {
    Value result;
    ASSERT_OK(enter(vm, text, &result) == SESSION_DONE);
    BriefText shown = show_brief(result);
    ck_assert_str_eq(shown.text, literal);
    value_release(result);
}

static void expect_outcome(Vm *vm, const char *text, SessionOutcome outcome) {
    Value result;
    ck_assert_int_eq(enter(vm, text, &result), outcome);
}

TEST(an_error_loses_no_binding) {
    Vm *vm = session_new(stdlib_topics);
    expect(vm, "x = [1, 2] * 1; v <- ref(x * 2); twice(a) = 2 * a", "none");
    expect_outcome(vm, "y = 5; x = (x with [0] = 9)[7]", SESSION_FAILED);
    expect_outcome(vm, "modify(v, a => (a with [0] = 9)[7])", SESSION_FAILED);
    expect_outcome(vm, "x = unknown", SESSION_REJECTED);
    expect(vm, "(x, v!, twice(y))", "([1, 2], [2, 4], 10)");
    session_reset(vm);
    expect_outcome(vm, "x", SESSION_REJECTED);
    expect(vm, "sum([1, 2])", "3");
    session_free(vm);
}
END_TEST

static void interrupt(int number) {
    (void)number;
    ts_interrupt(true);
}

TEST(endless_programs_can_be_interrupted) {
    static const char *const programs[] = {
        "while true { n = n + 1 }",
        "for i in range(9000000000000000000) { n = i }",
        "spin() = spin(); spin()",
        "spin() = do { spin() }; spin()",
        "wide(k) = if k == 0 { 0 } else { wide(k - 1) + wide(k - 1) }; attempt(() => wide(99))",
        "scatter_add(scalar(0), zeros([1000000000000, 0], i64), 1)",
        "eye(2) with [broadcast_to(0, [1000000, 1]), broadcast_to(0, [1000000])] = 5",
        "t = (1,); for _ in range(99) { t = (t, t) }; t == t",
    };
    Vm *vm = session_new(stdlib_topics);
    signal(SIGVTALRM, interrupt);
    expect(vm, "n = 0", "none");
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
        expect_outcome(vm, programs[i], SESSION_FAILED);
        ck_assert_int_eq(ts_error_status(), TS_INTERRUPTED);
        ts_interrupt(false);
        expect(vm, "n >= 0", "true");
    }
    session_free(vm);
}
END_TEST

// Whether the program got to its end. If it did not, the failed allocation must be why.
static bool survives(const char *text, const char *literal, uint64_t failing) {
    ts_memory_fail_at(failing);
    uint64_t before = ts_allocations().calls;
    Vm *vm = session_new(stdlib_topics);
    Value result = NONE;
    SessionOutcome outcome =
        vm ? session_run(vm, &(SessionInput){.path = "sweep", .text = text, .length = strlen(text)}, &result)
           : SESSION_FAILED;
    bool reached = ts_allocations().calls - before >= failing;
    ts_memory_fail_at(0);
    if (outcome == SESSION_DONE)
        ck_assert_msg(!strcmp(SHOW(result), literal), "allocation %llu: got %s", (unsigned long long)failing,
                      SHOW(result));
    else
        ck_assert_msg(reached && outcome == SESSION_FAILED && ts_error_status() == TS_NO_MEMORY, "allocation %llu: %s",
                      (unsigned long long)failing, ts_error_message());
    value_release(result);
    session_free(vm);
    return !reached;
}

TEST(any_allocation_may_fail) {
    static const char program[] =
        "deep(n, k=1, ...rest) = if n == 0 { len(rest) } else { k + deep(n - 1, k, n, [n]) }\n"
        "named(f) = f(...(100,), k=2)\n"
        "r = {a: [1.0, 2], b: (1, \"s\"), c: 1, d: 2}\n"
        "for (key, value) in items(r) { r = {...r with [f\"{key}2\"] = value, e: key} }\n"
        "v <- initialized_variable(omit(r, [\"b\", \"b2\", \"e\"]))\n"
        "bump(x) = do { assign_add(v, v!); modify(v, t => tree_map(t, t, (p, q) => p + q * x)) }\n"
        "(first, _) = sequence((bump(1), bump(0)))!\n"
        "total = sum\n"
        "t = (...leaves(flatten_tree(first)), record(((\"k\", 1),)).k)[::-1] with [0] = 5\n"
        "[named(deep), total([...first.a, t[0]], axis=0), if t == t { 1 } else { 0 }]";
    uint64_t failing = 1;
    while (!survives(program, "[202.0, 17.0, 1.0]", failing))
        failing++;
    ck_assert_uint_gt(failing, 100);
}
END_TEST

TEST(any_allocation_of_text_or_a_plot_may_fail) {
    static const char *const programs[][2] = {
        {"f\"{[1234.5, 2]:,.1f} {12:#x} {1j:.2} {(names, none)}\"",
         "\"[1,234.5, 2.0] 0xc 0.0+1.0j ([\\\"b\\\", \\\"a\\\"], none)\""},
        {"text.join(text.upper(text.replace(text.split(\"a b\"), names, \"c\")), text.from_bytes([45]))", "\"A-B\""},
        {"(text.find_all(\"a1 b22\", r\"\\d+\"), text.matches(names, \"a\"))", "([\"1\", \"22\"], [false, true])"},
        {"plot.scatter([1, 2], (3, 4), group=names, file=\"/dev/null\")", "none"},
        {"plot.hist({a: [1, 2]}, file=\"/dev/null\"); plot.bar([1, 2], eye(2), file=\"/dev/null\")", "none"},
        {"plot.image(eye(2), file=\"/dev/null\")", "none"},
    };
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        char program[256];
        snprintf(program, sizeof program, "names = [\"b\", \"a\"]; %s", programs[i][0]);
        uint64_t failing = 1;
        while (!survives(program, programs[i][1], failing))
            failing++;
    }
}
END_TEST

TEST(any_allocation_of_an_array_function_may_fail) {
    static const char *const results[] = {
        "(x[[1, 0], none, cast([2], u64)], x[x > 2], x with [x > 2] = 0, [1, 2] with [[0]] = [[0.5]])",
        "(unique(names), index_of(names, \"b\"), names with [:1] = \"c\", argmax(names), top_k(x, 2))",
        "(histogram(x, 2, (0, 9)), bincount([1, 1]), searchsorted(cast([1], u8), x[0]), one_hot([true], 2))",
        "(describe((names, x[0])), corr({a: x[0], b: x[1]}), quantile(x, [0.3], 1), median([]))",
        "(sparse_to_dense([1], [3], 5), linspace(0, 1, 3), split(x, [1, 2], 1), unpack(x), tensor([1], u8))",
        "vmap(grad(v => sum(cumprod(v) + logsumexp(v) + norm(v, 3) + std(v) + sort(v))))(x)",
        "vmap(grad(v => sum(pad(roll(v, 1), 1) with [[0, 0]] = v[:2]) + sum(tril(diag(tile(v, 2))))))(x)",
        "grad(v => sum(segment_sum(scatter_add(v, [[0]], v[1:]), [0, 0], 1)))(x)",
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++) {
        // Each result is computed twice, so one that a failure left wrong in silence differs from the other.
        char program[256];
        snprintf(program, sizeof program,
                 "x = [[3.0, 1, 2], [4, 6, 5]]; names = [\"b\", \"a\"]; f() = to_text(%s); f() == f()", results[i]);
        uint64_t failing = 1;
        while (!survives(program, "true", failing))
            failing++;
    }
}
END_TEST
