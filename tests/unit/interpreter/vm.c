// The interpreter as its host sees it: entries that share names, and interrupts.
#include <signal.h>
#include <sys/time.h>

#include "interpreter/display/show.h"
#include "interpreter/vm/session.h"
#include "tests/unit/interpreter/memory_host.h"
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
    MemoryHost *memory = memory_host_new();
    Vm *vm = memory->vm;
    expect(vm, "x = [1, 2] * 1; v <- ref(x * 2); twice(a) = 2 * a", "none");
    expect_outcome(vm, "y = 5; x = (x with [0] = 9)[7]", SESSION_FAILED);
    expect_outcome(vm, "modify(v, a => (a with [0] = 9)[7])", SESSION_FAILED);
    expect(vm, "s = {a: (1, zeros([5000])), b: 2}; old = s.a; s.a[1][0] = 1; s.a[1][1] = 2; old[1][0]", "0.0");
    expect_outcome(vm, "s.a[1][5000] = 3", SESSION_FAILED);
    expect_outcome(vm, "s.a[1][:2] = [[1], [2]]", SESSION_FAILED);
    expect(vm, "(sum(s.a[1]), s.a[0], s.b)", "(3.0, 1, 2)");
    expect(vm, "r = {log: (0,)}; r.log = (...r.log, 1); kept = r.log; r.log = (...r.log, 2); copy = r", "none");
    expect(vm, "r.log = (...r.log, 3); r.other = (...r.log, 4); r.log = (...r.log, r.log[0])", "none");
    expect(vm, "(kept, copy.log) == ((0, 1), (0, 1, 2)) and r == {log: (0, 1, 2, 3, 0), other: (0, 1, 2, 3, 4)}",
           "true");
    expect_outcome(vm, "r.log = r.log with [9] = 1", SESSION_FAILED);
    expect(vm, "r.log", "(0, 1, 2, 3, 0)");
    expect_outcome(vm, "x = unknown", SESSION_REJECTED);
    expect(vm, "(x, v!, twice(y))", "([1, 2], [2, 4], 10)");
    session_reset(vm);
    expect_outcome(vm, "x", SESSION_REJECTED);
    expect(vm, "sum([1, 2])", "3");
    memory_host_free(memory);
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
    MemoryHost *memory = memory_host_new();
    Vm *vm = memory->vm;
    signal(SIGVTALRM, interrupt);
    expect(vm, "n = 0", "none");
    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
        expect_outcome(vm, programs[i], SESSION_FAILED);
        ck_assert_int_eq(ts_error_status(), TS_INTERRUPTED);
        ts_interrupt(false);
        expect(vm, "n >= 0", "true");
    }
    memory_host_free(memory);
}
END_TEST
