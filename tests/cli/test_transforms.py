"""Random tensor programs give the same results step by step, fused, under jit and under vmap."""
import random

from support import TslTest

PROGRAMS = 60

UNARY = ["sin({})", "tanh({})", "-{}", "relu({})", "abs({})", "sigmoid({})", "{} * 0.5", "1 - {}", "{} ** 2 / 3",
         "exp(-abs({}))", "stop_gradient({})", "cast(cast({}, c128), f64)", "clip({}, -0.5, 0.6)"]
BINARY = ["{} + {}", "{} - {}", "{} * {}", "{} / (2 + cos({}))", "maximum({}, 0.9 * {})",
          "where({0} > 0.1, {0}, {1})", "if k > 0 {{ {} }} else {{ {} }}"]
# Each of these keeps a matrix broadcastable against the full shape.
VIEWS = ["{}[::-1]", "{}[:, ::-1]", "{}[:1]", "{}[:, -1:]", "transpose(transpose({}) * 1.5)",
         "reshape(flatten({0})[::-1], shape({0}))", "mean({}, axis=0, keepdims=true)", "max({}, axis=1, keepdims=true)",
         "mean({}, keepdims=true)", "softmax({})", "roll({}, 1, axis=0)", "{} with [0] = 0.25",
         "{0} @ mean(transpose({0}) @ {0}, axis=0)[:, none] / size({0})"]
DATA_BRANCH = "if mean({0}) > 0 {{ {0} }} else {{ {1} }}"

CHECKS = """
settle(x) = x[none][0]
wave(dims, k) = tensor(reshape(sin(range(1, prod(dims) + 1) * k), dims), dtype=f64)
near(a, b) = allclose(a, b, rtol=1e-8, atol=1e-9)
inner(xs, ys) = add_n(leaves(tree_map(xs, ys, (x, y) => sum(x * y))))
with_gradient(f) = xs => (f(xs), grad(ys => inner(f(ys), f(ys)))(xs))

xs = (wave([rows, columns], 0.37), wave([1, columns], 1.93), wave([rows, 1], 0.71))
ys = map(xs, cos)
plain = with_gradient(xs => program(settle, k, ...xs))
fused = with_gradient(xs => program(x => x, k, ...xs))
expected = (plain(xs), plain(ys))
assert(near(fused(xs), expected[0]), "fused")
assert(near(map((xs, ys), jit(fused)), expected), "jit")
assert(near(vmap(fused)(tree_map(xs, ys, (x, y) => [x, y])), tree_map(...expected, (x, y) => [x, y])), "vmap")

f = xs => program(x => x, k, ...xs)
(y, dy) = jvp(f, xs, ys)
seeds = map(y, x => wave(shape(x), 2.3))
assert(allclose(inner(dy, seeds), inner(vjp(f, xs)[1](seeds), ys), rtol=1e-7, atol=1e-7), "jvp against vjp")
"""


def random_program(rng):
    """A function of three broadcasting matrices, whose steps draw on all earlier ones. `each` is applied to every step."""
    names, lines = ["a", "b", "c"], []
    branches_on_data = rng.random() < 0.15
    for step in range(rng.randint(3, 40)):
        forms = rng.choices([UNARY, BINARY, VIEWS, [DATA_BRANCH]], [4, 5, 2, branches_on_data])[0]
        operands = (rng.choice(names[-3:]), rng.choice(names))
        lines.append(f"  t{step} = each({rng.choice(forms).format(*operands)})")
        names.append(f"t{step}")
    results = ", ".join([names[-1], rng.choice(names), f"sum({rng.choice(names)})"])
    return "program(each, k, a, b, c) = {\n" + "\n".join(lines) + f"\n  ({results})\n}}\n"


class Transforms(TslTest):
    def test_random_programs_agree(self):
        for seed in range(PROGRAMS):
            rng = random.Random(seed)
            # The larger shapes are above the size from which operations are deferred and fused.
            rows, columns = rng.choice([(3, 5), (1, 7), (97, 101), (523, 33), (1100, 9)])
            settings = f"rows = {rows}; columns = {columns}; k = {rng.choice([-1, 1])}\n"
            with self.subTest(seed=seed):
                self.output(self.write("random.tsl", settings + random_program(rng) + CHECKS))

    def notes(self, program):
        return [line for line in self.tsl("--profile", "-e", program).err.splitlines() if line.startswith("note: ")]

    def test_profile_does_not_note_a_trace_that_was_retried(self):
        self.assertEqual(self.notes("n = 2; jit(vmap(row => sum(row[:n])))(ones([3, 4]))"), [])

    def test_profile_notes_each_fall_back_once(self):
        for program, note in [
            ("vmap(vmap(x => if x > 0 { x } else { -x }))(ones([3, 2]))",
             "vmap ran a loop at -e:1: this needs the value of a traced bool[]"),
            ("vmap(pure)([1])", "vmap ran a loop at -e:1: the function gives a Build action"),
            ("grad(jit(x => x * x))(2.0)", "jit ran plainly at -e:1: a gradient is being taken through it"),
        ]:
            with self.subTest(program=program):
                self.assertEqual(self.notes(program), ["note: " + note])

    def test_jit_gives_way_where_a_plan_would_cost_memory(self):
        for program, reason in [
            ("jit(x => x[0, 0])(transpose(ones([500, 500])))", "a large strided view"),
            ("shape(jit(grad(x => sum(checkpoint(sin)(x))))(ones([300_000])))", "what is to be recomputed"),
        ]:
            with self.subTest(program=program):
                self.assertIn(reason, "".join(self.notes(program)))
                self.assertEqual(self.notes(program.replace("500", "5").replace("300_000", "3")), [])
