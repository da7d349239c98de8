"""What datasets and random numbers do to a process: its terminal, files, threads and signals."""
import re
import signal

from support import TIMEOUT, TslTest
from terminal import TerminalTest

# An action that takes a little longer than a bar waits before it is drawn again.
PAUSE = "pause = do { start <- clock(); while clock()! < start + 0.11 { _ = 0 } }\n"


class ProgressTest(TerminalTest):
    def on_terminal(self, program, columns=80):
        """Each state of a line that the program draws on a terminal, without colours."""
        terminal = self.terminal("-e", program, env={"NO_COLOR": "1"}, columns=columns)
        self.assertEqual(terminal.finish(), 0, terminal.raw)
        return [line for line in re.split(r"[\r\n]+", terminal.raw.decode()) if line]

    def test_shows_the_rate_and_the_time_left(self):
        lines = self.on_terminal(PAUSE + 'for _ in progress(range(3), "work") { pause }')
        self.assertRegex(lines[1], r"^work  ━{10}─{20}  1/3  \S+(/s| s each)  \d+:\d\d left")
        self.assertRegex(lines[-1], r"^work  ━{30}  3/3  \S+(/s| s each)  \d+:\d\d\x1b\[K$")

    def test_an_unknown_length_has_no_bar(self):
        lines = self.on_terminal("_ <- dataset.range(5) |> filter(x => x > 0) |> progress |> count")
        self.assertRegex(lines[-1], r"^4  ")

    def test_printing_erases_the_bar_first(self):
        self.assertIn("\x1b[K", self.on_terminal('for _ in progress(range(1)) { print("hello") }'))

    def test_fits_a_narrow_terminal_and_escapes_its_label(self):
        for line in self.on_terminal(r'for _ in progress(range(9), "\x1b[2J a very long label") { }', columns=32):
            line = line.removesuffix("\x1b[K")
            self.assertLess(len(line), 32)
            self.assertNotIn("\x1b", line)

    def test_only_the_outermost_bar_stays(self):
        lines = self.on_terminal('for _ in progress(range(2), "outer") { _ <- count(progress(range(2), "inner")) }')
        self.assertRegex(lines[-1], r"^outer .* 2/2 ")
        self.assertFalse([line for line in lines if re.match(r"inner .* 2/2 ", line)])

    def test_is_silent_off_a_terminal(self):
        result = self.tsl("-e", "count(progress(range(3)))")
        self.assertEqual((result.out, result.err), ("3\n", ""))


class MemoryTest(TslTest):
    """A hundred of the large tensors take 40 MB."""

    LARGE = "block(i, n=100000) = sort(ones([n]) * i); large = dataset.range(100) |> map(i => block(i))\n"

    def total(self, program):
        return self.value(self.LARGE + program, "--max-memory", "12M")

    def test_what_keeps_slices_lets_go_of_their_buffers(self):
        for keep in ("collect", "batch(100) |> first", "padded_batch(100) |> first", "window(100) |> first", "shuffle |> collect",
                     "shuffle(90) |> collect", "cache |> collect", "to_tuple"):
            with self.subTest(keep):
                program = f"kept = large |> map(x => x[:300]) |> {keep}!; sum([...kept])"
                self.assertEqual(self.total(program), 300 * 4950)

    def test_slices_in_trees_in_several_elements_and_in_deferred_formulas(self):
        for program, expected in {
            "(large |> map(x => {a: x[:300], b: (x[300:600], 1)}) |> collect!).b[0]": 300 * 4950,
            "large |> flat_map(x => (x[:300], x[300:600])) |> collect!": 600 * 4950,
            "large |> map(x => reshape(x, [250, 400])) |> flat_map(m => take(dataset.slices(m), 2)) |> collect!": 800 * 4950,
            "map(range(100), i => block(i)[:300])": 300 * 4950,
            "[...map(to_tuple(range(100)), i => block(i)[:300])]": 300 * 4950,
            "dataset.range(20) |> map(i => cumsum(ones([600000]) * i)[:70000] > 0) |> collect!": 19 * 70000,
        }.items():
            with self.subTest(program):
                self.assertEqual(self.total(f"sum({program})"), expected)

    def test_windows_over_one_buffer_stay_views(self):
        program = "x = cumsum(ones([100000])); dataset.range(20000) |> map(i => x[i:i + 5000]) |> shuffle |> count!"
        self.assertEqual(self.total(program), 20000)


class StoppingTest(TslTest):
    def test_an_early_stop_closes_files_and_ends_threads(self):
        self.write("long.csv", "x,y\n" + "1,2\n" * 500_000)
        counts = self.value("""
            source = dataset.rows("long.csv") |> prefetch |> map(row => row.x) |> shuffle(4) |> batch(2)
            held = do { len(glob("/proc/self/fd/*")!) + len(glob("/proc/self/task/*")!) }
            before <- held
            during <- ref(0)
            for _ in source { assign(during, held!); break }
            _ <- first(source)
            _ <- count(zip(source, take(source, 2)))
            _ <- attempt(() => count(map(source, _ => error("stop"))))
            (during! - before, held! - before)
        """)
        self.assertGreater(counts[0], 0)
        self.assertEqual(counts[1], 0)

    def test_an_interrupt_stops_a_pass_that_calls_no_function(self):
        process = self.start("-e", 'eprint("ready"); count(skip(dataset.random(), 2 ** 62))')
        self.assertEqual(process.stderr.readline(), b"ready\n")
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT), -signal.SIGINT)


class SeedTest(TslTest):
    DRAWS = """(sum(randn([50000])!), collect(shuffle(dataset.range(9)))!, sum(sample(dist.gamma(2, 1), 50000)!),
                sum(sample(dist.categorical(logits=randn([3000, 40])!))!))"""

    def test_a_seed_gives_one_result_on_any_number_of_threads(self):
        results = {self.output("--seed", 5, "--threads", threads, "-e", self.DRAWS) for threads in (1, 2, 5)}
        self.assertEqual(len(results), 1)

    def test_without_a_seed_runs_differ(self):
        self.assertNotEqual(self.output("-e", "rand([4], f64)"), self.output("-e", "rand([4], f64)"))

    def test_the_seed_of_a_shuffle_overrides_that_of_the_program(self):
        program = "ds = shuffle(dataset.range(20), seed=1); (collect(ds)!, collect(ds)!)"
        self.assertEqual(self.output("--seed", 1, "-e", program), self.output("-e", program))
