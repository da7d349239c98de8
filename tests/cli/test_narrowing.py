"""The warning for numbers from text that lose digits in a narrower float."""
import random
import struct

from support import TslTest

TABLE = "t,x,long,tiny\n1700000001,5.1,0.123456789012,1e-50\n1700000002,0.25,2.5,1\n1700000004,1234.5,3,1\n"
LOST = "1700000001 becomes 1700000000.0 in f32"


class Narrowing(TslTest):
    def warnings(self, program, *options, stdin=TABLE):
        result = self.tsl(*options, "-e", program, stdin=stdin)
        self.assertEqual(result.status, 0, result.err)
        return [line.split(" here: ")[1] for line in result.err.splitlines() if line.startswith("warning")]

    def test_it_names_the_place_and_the_remedies(self):
        result = self.tsl("-e", "input.t * ones([3])", stdin=TABLE)
        for text in (LOST, "-e:1:9", "`default f64`", "`cast(x, f32)`"):
            self.assertIn(text, result.err)

    def test_every_way_of_narrowing(self):
        for program in ["t * w", "w - t", "t @ w", "concat((w, t))", "[t, w]", "where(w > 0, t, w)", "t[0] * w",
                        "zeros([3]) with [0] = t[0]", "zeros([3]) with [:] = t", "maximum(t, w)", "mse(t, w)",
                        "einsum('i,i->', t, w)", "linalg.solve(eye(3), t)", "linalg.lstsq(eye(3), t)", "t[[0, 1]] * w[0]",
                        "matrix({t: t, u: t}) @ ones([2])", "(t * (input.x > 0)) * w", "sort(t) * w", "min(t) * w",
                        "[t[0], 1] * w[0]", "jit(a => a * w)(t)", "jit(a => a[:2] * w[0])(t)", "vmap(a => a * w)(t)",
                        "grad(v => sum(v * t))(w)", "first(dataset.slices(t) |> batch(3))! * w", "initialized_variable(w)! |> assign(t)"]:
            with self.subTest(program):
                self.assertEqual(self.warnings(f"t = input.t; w = ones([3]); {program}"), [LOST])

    def test_every_reader(self):
        sources = [("input[0].t", '[{"t": 1700000001}]'), ("input.t", '{"t": 1700000001}'), ("input", "[1700000001, 2]"),
                   ("input", "[[1700000001], [2]]"), ("input.t", '{"t": 1700000001}\n{"t": 2}\n'), ("input", "1700000001 2\n3 4\n"),
                   ("first(rows)!.t", TABLE), ("first(rows)!", "1700000001 2\n3 4\n"), ("first(rows)!.t", '{"t": 1700000001}\n{"t": 2}\n'),
                   ("collect(rows)!.t", TABLE), ("text.parse_json('1700000001')", ""), ("text.parse_json('[1700000001]')", "")]
        for source, stdin in sources:
            with self.subTest(source, stdin=stdin):
                self.assertEqual(self.warnings(f"{source} * ones([])", stdin=stdin), [LOST])
        self.assertEqual(self.warnings("text.number(['1700000001']) * ones([])"), ["1700000001.0 becomes 1700000000.0 in f32"])

    def test_each_kind_of_loss(self):
        self.assertEqual(self.warnings("input.long * ones([3])"), ["0.123456789012 becomes 0.12345679 in f32"])
        self.assertEqual(self.warnings("input.tiny * ones([3])"), ["1e-50 becomes 0.0 in f32"])
        self.assertEqual(self.warnings("input.x * ones([3], f16)"), ["1234.5 becomes 1234.0 in f16"])
        self.assertEqual(self.warnings("input.long * ones([3], c64) == 0"), ["0.123456789012 becomes 0.12345679 in f32"])
        self.assertEqual(self.warnings("input.t / 1000 * ones([3])"), ["1700000.001 becomes 1700000.0 in f32"])
        self.assertEqual(self.warnings("(input.t + 0.5) * ones([3])"), ["1700000001.5 becomes 1700000000.0 in f32"])
        self.assertEqual(self.warnings("input * 1.25 * ones([])", stdin="1234567.89\n"), ["1543209.8624999998 becomes 1543209.9 in f32"])
        late = "x\n" + "1.5\n" * 300_000 + "1.500000001\n"
        self.assertEqual(self.warnings("sum(input.x * ones([]))", stdin=late), ["1.500000001 becomes 1.5 in f32"])

    def test_once_for_each_place(self):
        self.assertEqual(self.warnings("for _ in range(3) { _ = input.t * ones([3]); _ = input.t + ones([3]) }"), [LOST] * 2)

    def test_quiet_where_the_text_loses_nothing(self):
        for program in ["input.x * w", "input.x / 3 * w", "input.x * input.x * w", "(t - 1700000000) * w", "(t - mean(t)) / std(t) * w",
                        "1700000001 * w / 3", "cast(t, f32) * w", "tensor(t) * tensor(input.long, f32)", "t * ones([3], f64)",
                        "(t > 0) / 3 * w", "jit(a => (a - mean(a)) * w)(t)", "jit(a => a[:, 1] * w)(matrix({t: t, x: input.x}))"]:
            with self.subTest(program):
                self.assertEqual(self.warnings(f"t = input.t; w = ones([3]); {program}"), [])
        self.assertEqual(self.warnings("input.t * ones([3])", "--default", "f64"), [])
        doubles = "".join(f"{random.Random(i).random()!r}\n" for i in range(500))
        self.assertEqual(self.warnings("(input - mean(input)) / std(input) * ones([])", stdin=doubles), [])

    def test_quiet_for_what_was_written_from_f32(self):
        draw = random.Random(1)
        singles = [struct.unpack("f", struct.pack("f", draw.gauss(0, 1) * 10 ** draw.randint(-30, 30)))[0] for _ in range(2000)]
        for spec in (".9g", ".17g", ".6g"):
            with self.subTest(spec):
                column = "".join(f"{x:{spec}}\n" for x in singles)
                self.assertEqual(self.warnings("input * ones([])", stdin=column), [])
