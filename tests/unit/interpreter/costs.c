// What programs are promised to cost, measured by what they allocate.
#include <stdio.h>

#include "interpreter/vm/session.h"
#include "tests/unit/interpreter/memory_host.h"
#include "tests/unit/test.h"

// A loop that makes `start` once, and then does `round` for each i. `n` is the size of its data.
typedef struct {
    const char *start, *round;
} CostedLoop;

enum { ROUNDS = 1000 };

static Allocations allocations_of(CostedLoop loop, int size, int rounds, bool in_repl) {
    char text[1024];
    if (in_repl)
        snprintf(text, sizeof text, "n = %d; %s\nfor i in range(%d) { %s }", size, loop.start, rounds, loop.round);
    else
        snprintf(text, sizeof text, "run(n) = do { %s\nfor i in range(%d) { %s }\ns }\n_ = run(%d)!", loop.start,
                 rounds, loop.round, size);
    MemoryHost *memory = memory_host_new();
    Allocations before = ts_allocations();
    Value result;
    SessionOutcome outcome = session_run(
        memory->vm, &(SessionInput){.path = "loop", .text = text, .length = strlen(text), .interactive = in_repl},
        &result);
    if (outcome == SESSION_FAILED)
        session_report(memory->vm);
    ck_assert_msg(outcome == SESSION_DONE, "%s", memory_host_take(&memory->messages));
    Allocations after = ts_allocations();
    memory_host_free(memory);
    return (Allocations){.calls = after.calls - before.calls, .bytes = after.bytes - before.bytes};
}

// What further rounds allocate, once the first have made the value the loop's own.
static Allocations cost_of_rounds(CostedLoop loop, int size, bool in_repl) {
    Allocations first = allocations_of(loop, size, ROUNDS, in_repl);
    Allocations all = allocations_of(loop, size, 2 * ROUNDS, in_repl);
    return (Allocations){.calls = all.calls - first.calls, .bytes = all.bytes - first.bytes};
}

TEST(scalars_allocate_nothing) {
    static const CostedLoop loops[] = {
        {"s = 0.5", "s = minimum(abs(s - i), sqrt(i) + floor(s)) * where(i > 7, 1, 2)"},
        {"s = zeros([n], i64); a = cast(range(n), i64)", "s[i % n] = maximum(a[i % n] // 2, s[(i + 1) % n]) + 1"},
        {"s = ones([n, n]); k = cast(1, i32)", "s[k, i % n] += s[0, -k] / (i + 1) - s[k + 1, 2] ** 2"},
        {"s = {a: {b: ones([n, n], f64)}, n: cast(0, u8)}", "s.a.b[1][i % n] *= -s.a.b[2, 3]; s.n += 1"},
        {"s = ones([n, n]); a = ones([2, n, n], i32)", "s[1][2] = s[i % n][(i + 1) % n] / a[1][i % n][-1]"},
        {"s = 0.5; x = cast(2, f32)", "_ = exp(-s) + log(i + 1) * sin(x) - cos(cast(i, f32)) + tanh(i)"},
        {"s = cast(2, f32)", "_ = s ** 0.3 + s ** -2 + (i % 9) ** 3 + pow(1.5, s) + cast(cast(s, u8), f64) ** i"},
        {"s = cast(0, f32); a = ones([n])", "for x in a { if x > s and s != 7 { s += x } }"},
    };
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        ck_assert_msg(cost_of_rounds(loops[i], 10, false).calls == 0, "`%s` allocates", loops[i].round);
    ck_assert_uint_ge(cost_of_rounds((CostedLoop){"s = zeros([n])", "s += 1"}, 10, false).calls, ROUNDS);
}
END_TEST

// One copy of the data in each round would be 8 * SIZE bytes or more. A container that grows may move a few times.
enum { SIZE = 20000, MAX_ROUND_BYTES = SIZE / 4 };

#define KEYS "record(tabulate(n, k => (f\"k{k}\", k)))"

TEST(an_update_costs_what_it_changes) {
    static const CostedLoop loops[] = {
        {"s = zeros([n, 2])", "s[i] = [1, i]"},
        {"s = zeros([2 * n])", "(s[i], s[-i]) = (s[-i], s[i])"},
        {"s = {a: zeros([n, 2]), t: tabulate(n, k => k)}", "(s.a[i], s.a[0], s.t[i]) = (s.a[0], s.a[i], s.t[0])"},
        {"s = zeros([1000, 300])", "(s[i % 1000], s[0, :]) = (s[0], s[i % 1000, :])"},
        {"s = zeros([n])", "for (k, (a, b)) in enumerate(zip(s, s)) { break }"},
        {"s = {cache: zeros([n, 4]), t: 0}", "s.cache[i, :2] = 1; s.t += 1"},
        {"s = {a: ({b: zeros([n, 2])},)}", "s[\"a\"][0].b[i] += 1"},
        {"s = {a: {b: zeros([n, 2])}}", "s = s with .a.b[i] = 1"},
        {"s = {a: {b: zeros([n, 2])}}", "s = s with [\"a\"][\"b\"][i] = 1"},
        {"s = {a: zeros([n, 2]), t: 0}", "s = {...s, a: s.a with [i] = 1}"},
        {"s = {a: zeros([n, 2]), t: 0}", "s = {...s, t: s.t + 1, a: s.a with [s.t] = 1}"},
        {"s = {a: {b: zeros([n, 2])}}", "s = {...s, a: {...s.a, b: s.a.b with [i] = 1}}"},
        {"s = {a: zeros([n, 2])}; put(r, k) = { r.a[k] = 1; r }", "s = put(s, i)"},
        {"s = {a: zeros([n, 2])}; put(r, k) = { if k < 0 { return r }; r.a[k] = 1; return r }", "s = put(s, i)"},
        {"s = {a: zeros([n, 2])}; put(r, k) = do { r.a[k] = 1; r }", "s <- put(s, i)"},
        {"s = {r: {a: zeros([n, 2])}}; put(r, k) = { r.a[k] = 1; r }", "s.r = put(s.r, i)"},
        {"s = {layers: ({k: zeros([n, 2])}, {k: zeros([n, 2])})}", "for l in range(2) { s.layers[l].k[i] = 1 }"},
        {"s = {log: tabulate(n, k => k)}", "s = {...s, log: (...s.log, i)}"},
        {"s = {log: tabulate(n, k => k)}", "s.log = (...s.log, i)"},
        {"s = {log: tabulate(n, k => k)}", "s.log[i] = (i, i)"},
        {"s = tabulate(n, k => k)", "s = s[1:]"},
        {"s = tabulate(n, k => k)", "s = s[:-1]"},
        {"s = {queue: tabulate(n, k => k)}", "first = s.queue[0]; s.queue = (...s.queue[1:], first)"},
        {"s = {stack: tabulate(n, k => k)}", "s = {...s, stack: s.stack[:-1]}"},
        {"s = {r: " KEYS "}", "s.r[f\"new{i}\"] = i"},
        {"s = {r: " KEYS "}", "key = f\"k{i}\"; s.r[key] = get(s.r, key, 0) + 1"},
        {"s = " KEYS, "s = omit(s, f\"k{i}\")"},
        {"s = {r: " KEYS "}", "s.r = omit(s.r, f\"k{i}\")"},
        {"s <- ref({a: zeros([n, 2])})", "modify(s, r => r with .a[i] = 1)"},
        {"s <- ref(zeros([n, 2]))", "_ = attempt(() => modify(s, x => x with [i] = 1))!"},
        {"s <- ref({log: tabulate(n, k => k)})", "_ = attempt(() => modify(s, r => {...r, log: (...r.log, i)}))!"},
        {"s <- ref(" KEYS ")", "_ = attempt(() => modify(s, r => r with [f\"new{i}\"] = i))!"},
    };
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        uint64_t bytes = cost_of_rounds(loops[i], SIZE, false).bytes / ROUNDS;
        ck_assert_msg(bytes < MAX_ROUND_BYTES, "`%s` takes %d bytes", loops[i].round, (int)bytes);
    }
    CostedLoop shared = {"s = {a: zeros([n, 2])}", "old = s; s.a[i] = 1; s.b = old.a[0, 0]"};
    ck_assert_uint_ge(cost_of_rounds(shared, SIZE, false).bytes / ROUNDS, (uint64_t)8 * SIZE);
}
END_TEST

TEST(so_does_an_update_of_a_name_in_the_repl) {
    static const CostedLoop loops[] = {
        {"s = zeros([2 * n])", "s[i] += 1"},
        {"s = {a: ({b: zeros([n, 2])},), t: 0}", "s.a[0].b[i] = 1; s.t += 1"},
        {"s = tabulate(n, k => k)", "(s[i], s[0]) = (s[0], s[i])"},
        {"s = tabulate(n, k => k)", "s = (...s, i)"},
        {"s = {log: tabulate(n, k => k)}", "s.log = (...s.log, i)"},
        {"s = {a: ({log: tabulate(n, k => k)},)}", "s.a[0].log = (...s.a[0].log, i, i)"},
        {"s = (tabulate(n, k => k), 0)", "s[0] = (...s[0], i)"},
        {"s = {r: " KEYS "}", "s.r = {...s.r, k0: i}"},
        {"s = {a: zeros([n, 2])}", "s.a = s.a with [i] = 1"},
        {"s = " KEYS, "s[f\"new{i}\"] = i"},
    };
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        uint64_t bytes = cost_of_rounds(loops[i], SIZE, true).bytes / ROUNDS;
        ck_assert_msg(bytes < MAX_ROUND_BYTES, "`%s` takes %d bytes", loops[i].round, (int)bytes);
    }
}
END_TEST
