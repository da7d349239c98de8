"""Random tensor programs give the same results step by step, fused, under jit and under vmap."""
import random
import re

from support import ROOT, TslTest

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
assert(near(map((xs, ys), jit(fused, strict=compiles)), expected), "jit")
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
            program = random_program(rng)
            settings += f"compiles = {str('if mean' not in program).lower()}\n"
            with self.subTest(seed=seed):
                result = self.tsl(self.write("random.tsl", settings + program + CHECKS))
                self.assertEqual(result.status, 0, result.err)
                self.assertNotIn("vmap ran a loop", result.err)

    def notes(self, program):
        return [line for line in self.tsl("--profile", "-e", program).err.splitlines() if line.startswith("note: ")]

    def test_profile_does_not_note_a_trace_that_was_retried(self):
        self.assertEqual(self.notes("n = 2; jit(vmap(row => sum(row[:n])))(ones([3, 4]))"), [])

    def test_profile_notes_each_fall_back_once(self):
        for program, note in [
            ("vmap(vmap(x => x[x > 0]))(ones([3, 2, 1]))",
             "vmap ran a loop at -e:1: this needs the value of a traced bool[1]"),
            ("vmap(pure)([1])", "vmap ran a loop at -e:1: the function gives a Build action"),
            ("jit(x => x[x > 0])([2.0])", "jit ran plainly at -e:1: this needs the value of a traced bool[1]"),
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

    def calls(self, operation, program):
        """How often an operation ran. One on constants runs whenever its function does, traced or not."""
        return int(re.search(rf"  {operation}, (\d+) call", self.tsl("--profile", "-e", program).err)[1])

    def traces(self, calls):
        return self.calls("cumsum", f"f = jit(x => sum(x) + cumsum([1.0, 2])[0])\n{calls}")

    def test_a_shape_that_comes_often_is_compiled_after_many_that_did_not(self):
        many = "for n in range(1, 301) { _ = f(ones([n])) }\n"
        self.assertEqual(self.traces(many), 300)
        self.assertLess(self.traces(many + "for _ in range(2000) { _ = f(ones([777])) }"), 400)

    def test_shapes_that_take_turns_are_compiled_once_each(self):
        self.assertLess(self.traces("for i in range(20000) { _ = f(ones([1 + i % 50])) }"), 500)

    def test_shapes_that_never_repeat_are_mostly_not_compiled(self):
        program = "f = jit(x => sum(x * 2)); for n in range(1, 1001) { _ = f(ones([n])) }"
        self.assertIn("jit put off compiling", "".join(self.notes(program)))
        self.assertGreater(self.calls("mul", program), 800)
        self.assertEqual(self.tsl("-e", program).err, "")
        self.assertEqual(self.notes(program.replace("* 2)", "* 2), strict=true")), [])

    def test_more_shapes_than_are_kept_are_not_compiled_over_and_over(self):
        program = "f = jit(x => sum(x * 2)); for n in randint(1, 251, [20000])! { _ = f(ones([n])) }"
        plans = self.tsl("--seed", "1", "--dump", "plan", "-e", program).err.count("plan for the call")
        self.assertTrue(128 < plans < 1000, plans)

    def test_old_plans_leave_memory_for_the_program(self):
        program = "f = jit(x => sum(x * cumsum(ones(shape(x))))); for i in range(30) { _ = f(ones([1_000_000 + i])) }"
        result = self.tsl("--max-memory", "60M", "-e", program)
        self.assertEqual((result.status, result.err), (0, ""))

    def test_a_strided_view_is_no_cause_for_a_warning_or_an_error(self):
        program = "jit(x => x[0, 1])(transpose(reshape(range(250_000), [500, 500])))"
        for call in [program, program.replace("1])", "1], strict=true)")]:
            result = self.tsl("-e", call)
            self.assertEqual((result.out, result.err), ("500\n", ""))
        self.assertEqual(self.notes(call), [])

    def test_each_library_function_has_its_own_warning(self):
        program = "for _ in range(2) { _ = jit(unique)(ones([2])); _ = jit(nonzero)(ones([2])) }"
        self.assertEqual(self.tsl("-e", program).err.count("warning: "), 2)

    def test_a_plain_run_is_warned_of_once_with_its_place(self):
        program = "f(x) = {\n  x[x > 0]\n}\nfor n in range(1, 5) { _ = jit(f)(ones([n])) }\njit(f)([2])"
        result = self.tsl("-e", program)
        self.assertEqual((result.status, result.err.count("warning: ")), (0, 1))
        self.assertIn("warning: jit ran plainly: this needs the value of a traced bool[1]\n --> -e:2:", result.err)

    def test_an_error_in_a_trace_is_not_retried(self):
        for transform in ["jit", "vmap"]:
            with self.subTest(transform):
                self.assertEqual(self.calls("cumsum", f"{transform}(x => x + cumsum([1.0, 2, 3]))(ones([2, 2]))"), 1)

    def test_nested_transforms_do_not_multiply_the_cost_of_an_error(self):
        depth = 12
        for body, cause in [("x.field", "field"), ("[1, 2][cast(x, i64) + 5]", "index 6"), ('assert(x < 0, "no")', "no")]:
            program = f"{'vmap(' * depth}x => {{ _ = cumsum([1.0]); {body} }}{')' * depth}(ones(fill([{depth}], 1)))"
            with self.subTest(body):
                self.assert_fails(self.tsl("-e", program), 1, cause)
                self.assertLessEqual(self.calls("cumsum", program), depth + 2)

    def test_no_mix_of_nested_transforms_multiplies_the_cost_of_an_error(self):
        depth = 12
        wrappers = ["jit(f)", "grad(f)", "x => jvp(f, x, 1.0)[1]", "jacobian(f)", "checkpoint(f)", "x => x * vmap(f)([1.0])[0]",
                    "x => jacobian(custom_grad(x => [x, x], (args, y, dy) => (f(dy[0]),)))(x)[0]"]
        for wrapper in wrappers:
            for body, cause in [("if x > 0 { x.field } else { x }", "field"), ("cumprod(x * ones([10 ** 12]))[0]", "out of memory")]:
                program = (f"wrap(f) = {wrapper}; f = x => {{ _ = cumsum([1.0]); {body} }}\n"
                           f"for _ in range({depth}) {{ f = wrap((g => x => vmap(g)([x])[0])(f)) }}; f(1.0)")
                with self.subTest(wrapper=wrapper, body=body):
                    self.assert_fails(self.tsl("-e", program), 1, cause)
                    self.assertLessEqual(self.calls("cumsum", program), 3 * depth + 2)

    def test_a_custom_gradient_makes_vmap_loop_only_for_a_gradient_from_outside(self):
        rule = "s = custom_grad(x => x, (args, y, dy) => (sign(dy),)); x = ones([3]); "
        for program in ["vmap(s)(x)", "jit(vmap(vmap(s)))([x])", "grad(w => sum(vmap(x => s(x) * w)(x)))(1.0)",
                        "jit(w => vmap(x => value_and_grad(w => s(s(w) * x))(w))(x))(1.0)"]:
            with self.subTest(program):
                self.assertEqual(self.tsl("-e", rule + program).status, 0)
                self.assertEqual(self.notes(rule + program), [])
        self.assertIn("written for one example", "".join(self.notes(rule + "grad(w => sum(vmap(x => s(w) * x)(x)))(1.0)")))

    def test_a_parameter_that_sits_out_costs_one_more_plan(self):
        program = ("step = jit(optim.step); opt = optim.adam((1.0, 1.0))\n"
                   "for _ in range(20) { opt = step(opt, (none, 1.0)) }; print(opt._skipped)")
        result = self.tsl("--dump", "plan", "-e", program)
        self.assertEqual((result.out, result.err.count("plan for the call")), ('{"0": 20, "1": 0}\n', 2))

    def test_an_optimiser_saved_by_version_1_steps_on(self):
        program = """
            opt = optim.step(input, {w: [2, 2], layers: ({b: -1}, none)})
            print(f"{opt.params.w[0]:.6f} {opt.params.w[1]:.6f} {opt.params.layers[0].b:.6f}", opt.step)
            save("next.ckpt", optim.step(opt, {w: none, layers: ({b: -1}, none)}))
            print(optim.step(load("next.ckpt")!, none)._skipped)
        """
        for suffix in ["safetensors", "npz"]:
            with self.subTest(suffix):
                saved = ROOT / "tests/cli/fixtures" / f"version1-adamw.{suffix}"
                self.assertEqual(self.output("-e", program, saved),
                                 "0.944694 -2.063754 0.261936 3\n{w: 2, \"layers.0.b\": 1, \"layers.1\": 0}\n")

    def test_a_batch_that_fails_where_its_examples_do_not_is_reported(self):
        program = "vmap(x => sum(broadcast_to(x, fill([16], 1)) * 2))([1.0, 2])"
        result = self.tsl("-e", program)
        self.assertEqual((result.status, result.out), (0, "2.0\n4.0\n"))
        self.assertIn("warning: vmap ran a loop, since the batch as a whole failed", result.err)

    def test_a_plan_is_listed_once(self):
        program = "f = jit((x, w) => sum(relu(x @ w + 1), axis=1))\nfor _ in range(2) { _ = f(ones([2, 3]), ones([3, 4])) }"
        self.assertEqual(self.tsl("--dump", "plan", "-e", program).err, """\
plan for the call at -e:2
  matmul (input0 f32[2, 3], input1 f32[3, 4]) -> arena+0 f32[2, 4]
  kernel over [2, 4] (arena+0 f32[2, 4], constant f32[]) -> result0 f32[2]
      %0 = load.f32 in0, strides [4, 1]
      %1 = load.f32 in1, strides [0, 0]
      %2 = add.f32 %0 %1
      %3 = relu.f32 %2
      out0 = sum.f32 %3, axes 1:2
""")
