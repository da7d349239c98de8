"""The limits of docs/limits.md: what is within one works, and what is past it is refused with a message that names it."""
import gzip
import resource
import struct
import unittest

from support import INSTRUMENTED, SANITIZED, TslTest

MB = 1 << 20


def nested(opening, closing, depth):
    return opening * depth + "1" + closing * depth


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


class Programs(TslTest):
    def test_nesting(self):
        for opening, closing in ("(", ")"), ("{", "}"), ("abs(", ")"), ("--", ""), ("", " |> abs"), ("if true { ", " }"):
            with self.subTest(opening + closing):
                self.assertEqual(self.output(stdin=nested(opening, closing, 300)), "1\n")
                self.assert_fails(self.tsl(stdin=nested(opening, closing, 50_000)), 3, "nested more than 1000 levels")

    def test_chains_do_not_nest(self):
        self.assertEqual(self.output(stdin="1" + " + 1" * 20_000), "20001\n")
        branches = "".join(f"if x == {i} {{ {2 * i} }} else " for i in range(5000))
        self.assertEqual(self.output(stdin=f"x = 4999\n{branches} {{ -1 }}"), "9998\n")

    def test_imports(self):
        for i in range(250):
            self.write(f"{i}.tsl", f'import "{i + 1}.tsl" as m\nx = m.x + 1')
        self.write("250.tsl", "x = 0")
        self.assertEqual(self.value('import "60.tsl" as m; m.x'), 190)
        self.assert_fails(self.tsl("0.tsl"), 3, "more than 200")

    def test_calls(self):
        program = "f(n) = if n == 0 {{ 0 }} else {{ 1 + f(n - 1) }}; f({})"
        self.assertEqual(self.value(program.format(499_000)), 499_000)
        self.assert_fails(self.tsl("-e", program.format(500_001)), 1, "more than 500000 deep")

    def test_the_cause_survives_many_layers_of_context(self):
        program = "f(n) = if n == 0 {{ 0 }} else {{ 1 + map((n - 1,), f)[0] }}; f({})"
        self.assertEqual(self.value(program.format(300)), 300)
        result = self.tsl("-e", program.format(5000))
        self.assert_fails(result, 1, "error: …: in `map`, at element 0: ", "stack overflow")
        self.assertLess(len(result.err.splitlines()[0]), 400)

    def test_a_small_stack(self):
        result = self.tsl("-e", "f(n) = 1 + map((n,), f)[0]; f(0)", preexec_fn=limited(resource.RLIMIT_STACK, MB))
        self.assert_fails(result, 1, "stack overflow")


class Values(TslTest):
    def test_rank(self):
        self.assertEqual(self.value("rank(zeros(fill([16], 1)))"), 16)
        self.assert_fails(self.tsl("-e", "zeros(fill([17], 1))"), 1, "at most 16 axes")

    def test_elements(self):
        self.assert_fails(self.tsl("-e", "zeros([2 ** 30, 2 ** 30])"), 1, "too many elements")

    def test_trees(self):
        program = "t = 1; for _ in range({}) {{ t = (t,) }}; len(leaves(t))"
        self.assertEqual(self.value(program.format(990)), 1)
        self.assert_fails(self.tsl("-e", program.format(100_000)), 1, "more than 1000 deep")

    def test_pipelines(self):
        program = "d = dataset.range(3); for _ in range({}) {{ d = map(d, abs) }}; count(d)"
        self.assertEqual(self.value(program.format(990)), 3)
        self.assert_fails(self.tsl("-e", program.format(1001)), 1, "at most 1000 stages")

    def test_passes_inside_passes(self):
        program = "f(n) = flat_map(dataset.range(1), _ => f(n + 1)); count(f(0))"
        self.assertRegex(self.tsl("-e", program).err, "at most 4000 stages|stack overflow")

    def test_distributions(self):
        program = "d = dist.normal(0, 1); for _ in range(33) { d = dist.independent(d, 0) }; d"
        self.assert_fails(self.tsl("-e", program), 1, "at most 32 deep")

    @unittest.skipIf(INSTRUMENTED, "too large")
    def test_matrices(self):
        self.assert_fails(self.tsl("-e", "linalg.eigh(broadcast_to(tensor(1.0), [16001, 16001]))"), 1, "at most 16000")

    def test_format_specs(self):
        self.assertEqual(self.value('text.length(f"{1:1000000}")'), 1_000_000)
        self.assert_fails(self.tsl("-e", 'f"{1:1000001}"'), 1, "more than 1000000 characters")

    @unittest.skipIf(INSTRUMENTED, "too slow, and too large")
    def test_more_elements_than_32_bits_count(self):
        program = """n = 2 ** 31 + 5
                     x = zeros([n], dtype=u8) with [n - 2] = 7
                     (size(x), sum(x), argmax(x), x[-3:], x[[n - 2]], sum(x > 3), flip(x)[1])"""
        n = 2**31 + 5
        self.assertEqual(self.value(program), [n, 7, n - 2, [0, 7, 0], [7], 1, 7])

    @unittest.skipIf(INSTRUMENTED, "too slow")
    def test_a_product_so_long_that_each_task_works_in_slices(self):
        program = """bits = cast(rand([1_200_000])! < 0.5, f32)
                     a = broadcast_to(bits, [96, len(bits)])
                     all(a @ mat_transpose(a) == sum(bits))"""
        self.assertIs(self.value(program), True)


class Files(TslTest):
    def refuses(self, data, *mentions, options=()):
        self.assert_fails(self.tsl(*options, "-e", "type(input)", stdin=data), 1, *mentions)

    def test_json(self):
        for opening, closing, kind in ("[", "]", "tuple"), ('{"a":', "}", "record"):
            self.assertEqual(self.value("type(input)", stdin=nested(opening, closing, 1024)), kind)
            self.refuses(nested(opening, closing, 1025), "more than 1024 deep")

    def test_headers(self):
        self.refuses(b"\x93NUMPY\x02\x00" + struct.pack("<I", MB + 1) + b"{", "the limit is 1048576")
        self.refuses(struct.pack("<Q", 100_000_001) + b'{"a"', "the limit is 100000000", options=("-f", "safetensors"))

    def test_the_tree_of_an_npz_file(self):
        self.write("a.npz", "old")
        self.assert_fails(self.tsl("-e", 'save("a.npz", map(to_tuple(range(5000)), i => {w: i}))'), 1, "at most 60000")
        self.assertEqual((self.folder / "a.npz").read_text(), "old")

    @unittest.skipIf(INSTRUMENTED, "too slow")
    def test_more_arrays_than_a_zip_directory_counts(self):
        program = """save("a.npz", record(map(to_tuple(range(65_540)), i => (f"k{i}", tensor(i)))))
                     back <- load("a.npz")
                     (len(keys(back)), back.k65539)"""
        self.assertEqual(self.value(program), [65_540, 65_539])

    def test_the_side_of_a_png(self):
        program = 'save("a.png", zeros([1, {}], u8)); shape(load("a.png")!)'
        self.assertEqual(self.value(program.format(1_000_000)), [1, 1_000_000, 1])
        self.assert_fails(self.tsl("-e", program.format(1_000_001)), 1, "sides of 1 to 1000000")

    def test_layers_of_gzip(self):
        data = b"1\n"
        for _ in range(4):
            data = gzip.compress(data)
        self.assertEqual(self.value("input", stdin=data), [1])
        self.refuses(gzip.compress(data), "more than 4 times")

    def test_decompressed_size(self):
        options = ("--max-memory", "10M")
        self.refuses(gzip.compress(b"1\n" * MB) * 1000, "more than 4 times the memory limit", options=options)
        self.refuses(gzip.compress(b"[") + gzip.compress(b"1," * MB) * 1000, "out of memory", options=options)

    @unittest.skipIf(INSTRUMENTED, "too slow")
    def test_a_line(self):
        path = self.write("line.gz", gzip.compress(b"1" * MB) * 270)
        self.assert_fails(self.tsl("-e", "count(rows)", path), 1, "longer than the limit of 268435456 bytes")

    @unittest.skipIf(INSTRUMENTED, "too slow")
    def test_cells(self):
        self.refuses(b"1," * (1 << 24) + b"1\n", "more than 16777216 cells", options=("-d", ","))


class Memory(TslTest):
    def test_the_option(self):
        self.assert_fails(self.tsl("--max-memory", "100M", "-e", "rand([10 ** 8])"), 1, "out of memory", "100 MB")

    @unittest.skipIf(SANITIZED, "a sanitizer reserves terabytes")
    def test_little_address_space(self):
        programs = ("rand([10 ** 8])", "t = (); while true { t = (t, zeros([1000]) + 1) }",
                    "linalg.svd(rand([300, 300])!)", "fft.fft(rand([4_000_037])!)")
        for size in 30, 100:
            for program in programs:
                with self.subTest(program, size=size):
                    result = self.tsl("-e", program, preexec_fn=limited(resource.RLIMIT_AS, size * MB))
                    self.assert_fails(result, 1)
                    self.assertRegex(result.err, "out of memory|cannot load libopenblas")

    @unittest.skipIf(SANITIZED, "a sanitizer reserves terabytes")
    def test_a_pattern_is_matched_without_room_for_its_usual_stack(self):
        program = 'text.matches(text.join(fill([20_000], "a")), "^(a|b)*$")'
        self.assertIs(self.value(program, preexec_fn=limited(resource.RLIMIT_AS, 100 * MB)), True)

    @unittest.skipIf(SANITIZED, "a sanitizer reserves terabytes")
    def test_threads_that_cannot_start_are_done_without(self):
        total = self.value("sum(ones([300, 300]) @ ones([300, 300]))", "--threads", "64",
                           preexec_fn=limited(resource.RLIMIT_AS, 30 * MB))
        self.assertEqual(total, 300**3)
