"""Loops in native code, as programs see them: the same results and random numbers as in the VM, and the same limits."""
import math
import re
import signal
import time
import unittest
from pathlib import Path

from support import TslTest

AT_ONCE = {"TSL_NATIVE_AFTER": "0"}
NATIVE = "native code for a loop"


class NativeLoops(TslTest):
    def setUp(self):
        super().setUp()
        if "native code: LLVM" not in self.output("--version"):
            raise unittest.SkipTest("LLVM is not installed")

    def native(self, program, *args):
        """The result of a program whose `compiled` is jit, and its listing, which must tell of native code."""
        result = self.tsl("--dump", "plan", "-o", "json", *args, "-e", "compiled(f) = jit(f, strict=true)\n" + program, env=AT_ONCE)
        self.assertEqual(result.status, 0, result.err[-2000:])
        self.assertIn(NATIVE, result.err)
        return result

    def plain(self, program):
        return self.output("--no-compile", "-o", "json", "-e", "compiled(f) = f\n" + program)

    def assert_same(self, program):
        self.assertEqual(self.native(program).out, self.plain(program))

    def assert_close(self, program, tolerance=1e-9):
        actual, expected = (re.findall(r"[^][,\s\"]+", text) for text in (self.native(program).out, self.plain(program)))
        self.assertEqual(len(actual), len(expected))
        for a, b in zip(actual, expected):
            self.assertTrue(a == b or math.isclose(float(a), float(b), rel_tol=tolerance), f"{a} is not {b}")

    def test_integer_arithmetic_with_constants(self):
        self.assert_same("compiled(xs => map(xs, x => [x % 8, x // 8, x % 1, x // 1, x % 6, x // -4, 3 * x]))(range(-20, 20))")
        for x, status in ((2**63 // 3, 0), (2**63 // 3 + 1, 1), (-(2**63 // 3), 0), (-(2**63 // 3) - 1, 1)):
            result = self.tsl("--dump", "plan", "-e", f"jit(xs => map(xs, x => x * 3))(range(20) * 0 + {x})", env=AT_ONCE)
            self.assert_fails(result, status, NATIVE, *["integer overflow"] * status)

    def test_large_values_are_swapped_and_not_copied(self):
        wave = """f(old, now) = {{
            for outer in range(3) {{
              for _ in range({}) {{ (old, now) = (now, (now[::-1] + 2 * old) % 1001) }}
              for i in range(20) {{ now[i] += outer }}
              (old, now) = (now, old)
            }}
            [old, now]
          }}
          compiled(f)(cast(range(20000), i64), cast(range(20000) % 7, i64))"""
        for rounds in (12, 13, 14):
            result = self.native(wave.format(rounds))
            self.assertRegex(result.err, r"swap \S+ i64\[20000\]")
            self.assertEqual(result.out, self.plain(wave.format(rounds)))

    def test_a_loop_that_would_mostly_copy_runs_plainly(self):
        loop = "jit(x => {{ t = 0; for i in range(50) {{ {} }}; t }})(range(100000))"
        copying = self.tsl("--profile", "-e", loop.format("old = x; x[i] = 0; t += old[i] + x[i + 1]"))
        self.assert_fails(copying, 0, "a large tensor in every round")
        self.assertNotIn("every round", self.tsl("--profile", "-e", loop.format("t += x[i]; x[i] = 0")).err)

    def test_a_profile_charges_the_lines_inside_a_plan(self):
        program = """f(x) = {
            t = 0 * x[0]
            for i in range(200) {
              x = sort(x[::-1] + i)
              for j in range(30) { t += x[j] }
            }
            t
          }
          jit(f)(zeros([5000]))"""
        for flags, env in ((["--no-compile"], {}), ([], AT_ONCE)):
            err = self.tsl("--profile", *flags, "-e", program, env=env).err
            times = {int(line): float(ms) for ms, line in re.findall(r"([\d.]+) +[\d.]+% +[\d.]+  -e:(\d+)", err)}
            sorting = float(re.search(r"([\d.]+) +[\d.]+% +[\d.]+  sort, 200 calls", err)[1])
            self.assertGreaterEqual(times[4], sorting)

    def test_complex_numbers(self):
        numbers = "complex([3, 1e200, 3e-200, 0, inf, -0.5], cast([-4, 1e200, 4e-200, 0, nan, 2], f64))"
        self.assert_close(f"compiled(zs => map(zs, abs))({numbers})")
        for dtype, tolerance in (("c128", 1e-9), ("c64", 1e-3)):
            for shape in ("[200]", "[5, 11]"):
                self.assert_close(f"""orbit(c) = {{
                    (z, n) = (c, 0)
                    while n < 6 and all(abs(z) < 2) {{ z = where(real(z) < 0, conj(z), z) * z / (1 + c * c) - exp(c) / 9; n += 1 }}
                    z
                  }}
                  square_(c) = {{ z = c; while all((abs(z) < 1.2) & (abs(z) > 0.1)) {{ z = z * z }}; z + complex(imag(c), real(z)) }}
                  seed(1); cs = cast(complex(rand({shape})!, rand({shape})!), {dtype})
                  zs = compiled(cs => map(cs, orbit) + vmap(square_)(cs))(cs); [real(zs), imag(zs)]""", tolerance)

    def test_small_factorisations(self):
        factor = """f(all) = map(all, a => {
            (sign_, logarithm) = linalg.slogdet(a)
            linalg.cholesky(a @ transpose(a) + eye(len(a), dtype=f64)) * linalg.det(a) + sign_ * logarithm
          })
          """
        for order in (1, 2, 5):
            self.assert_close(factor + f"seed(3); compiled(f)(randn([9, {order}, {order}], f64)!)")
        hard = "cast([[[1e200, 1], [1, 1e200]], [[1, 2], [2, 4]]], f64)[range(20) % 2]"
        self.assert_close(f"compiled(all => map(all, a => linalg.slogdet(a)[1]))({hard})")
        result = self.tsl("--dump", "plan", "-e", "jit(all => map(all, linalg.cholesky))(eye(2) * (9 - range(20))[:, none, none])", env=AT_ONCE)
        self.assert_fails(result, 1, NATIVE, "positive definite")

    def test_draws_are_the_same_bit_for_bit(self):
        draws = [f"{name}([{count}], {dtype})" for name in ("rand", "randn") for count, dtype in
                 ((1, "f32"), (1, "f64"), (3, "f32"), (4, "f64"), (3, "f64"), (5, "f32"))]
        draws += ["randint(-3, 1000, [3])", "randint(0, i + 1, [1])", "randint(0, 6_000_000_000_000_000_000, [2])"]
        for first in range(0, len(draws), 5):
            lines = "\n".join(f"row = concat((row, cast({draw}!, f64)))" for draw in draws[first:first + 5])
            with self.subTest(draws[first:first + 5]):
                self.assert_same(f"""f(all) = do {{
                  for i in range(len(all)) {{
                    if i % 7 == 3 {{ _ <- rand([]) }}
                    row = cast([i], f64)
                    {lines}
                    all[i, :len(row)] = row
                  }}
                  all
                }}
                seed(5); [compiled(f)(zeros([60, 20], f64))!, zeros([60, 20], f64) + rand([], f64)!]""")

    def test_the_rare_ends_of_a_sampler_are_the_same(self):
        self.assert_same("""f(all) = do { for i in range(len(all)) { all[i] = sample(dist.exponential(cast(1, f32)))! }; all }
          seed(2); x = sort(compiled(f)(zeros([20000]))!); round(log(concat((x[:20], x[-20:]))) * 100)""")

    def test_gradients_go_through_frames(self):
        self.assert_same("""f(x) = {
            t = 0 * x[0]
            for i in range(3000) {
              y = x[i % 3]
              while y < 20 + i % 5 { y = 2 * y }
              x[(i + 1) % 3] += if i % 1000 == 0 { y } else { 0 * y }
              t += y
            }
            t
          }
          compiled(grad(f))(cast([1, 2, 3], f64))""")

    def test_examples_give_the_same_on_any_number_of_threads(self):
        program = """settle(a) = { (x, n) = (a, 0); while abs(cos(x) * a - x) > 1e-9 and n < 50 { x = cos(x) * a; n += 1 }; [x, n] }
          compiled(vmap(settle))(linspace(0, 2, 1003) * cast(1, f64))"""
        results = [self.native(program, "--threads", threads) for threads in (1, 2, 5)]
        self.assertIn("on all threads", results[0].err)
        self.assertEqual(len({result.out for result in results}), 1)

    def test_threads_call_the_backend_for_steps_with_several_results(self):
        program = """settle(a) = { while sum(a * a) < 30 { (q, r) = linalg.qr(a); a = 1.2 * (r @ q) }; a }
          seed(1); compiled(vmap(settle))(rand([40, 3, 3], f64)!)"""
        self.assertIn("on all threads", self.native(program).err)
        self.assert_close(program, 1e-6)

    def test_a_short_loop_stays_interpreted_and_a_long_one_does_not(self):
        program = "jit(x => {{ for i in range({}) {{ x = (x * 3 + i) % 1001 }}; x }})(cast(1, i64))"
        self.assertNotIn(NATIVE, self.tsl("--dump", "plan", "-e", program.format(1000)).err)
        self.assertIn(NATIVE, self.tsl("--dump", "plan", "-e", program.format(3_000_000)).err)

    def test_frames_count_against_the_limit_on_memory(self):
        program = "f(x) = { while x < 2 { x = sin(x) }; x }; jit(grad(f), strict=true)(cast(1, f64))"
        result = self.tsl("--dump", "plan", "--max-memory", "20M", "-e", program, env=AT_ONCE)
        self.assert_fails(result, 1, NATIVE, "memory")

    def test_an_interrupt_does_not_wait_for_llvm(self):
        body = "x = tanh(x @ x + x[i % 4]); " * 60
        program = f"f(x) = {{ for i in range(100) {{ {body} }}; x }}; jit(f)(eye(4))"
        with open(self.folder / "listing", "wb") as listing:
            process = self.start("--dump", "plan", "-e", program, env=AT_ONCE, stderr=listing)
        while "libLLVM" not in Path(f"/proc/{process.pid}/maps").read_text():
            self.assertIsNone(process.poll())
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=30), -signal.SIGINT)
        self.assertNotIn(NATIVE, (self.folder / "listing").read_text())

    def test_an_interrupt_stops_an_endless_loop(self):
        for call in ("spin", "x => vmap(spin)(x + range(1000))"):
            with self.subTest(call):
                program = f"spin(x) = {{ while x > 0 {{ x = x + 1 }}; x }}; jit({call})(cast(1, f32))"
                process = self.start("--dump", "plan", "-e", program, env=AT_ONCE)
                while NATIVE.encode() not in (line := process.stderr.readline()):
                    self.assertTrue(line)
                time.sleep(0.05)
                process.send_signal(signal.SIGINT)
                self.assertEqual(process.wait(timeout=30), -signal.SIGINT)
                self.assertIn(b"interrupted", process.stderr.read())
