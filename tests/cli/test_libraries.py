"""The libraries that tsl loads on first need."""
import unittest

from support import SANITIZED
from terminal import TerminalTest

SAVE = 'save("{}", ones([2, 2], dtype=u8))!'
USES = {
    "libopenblas": "linalg.eigh(eye(20))",
    "libfftw3f": "fft.fft(ones([4]))",
    "libminizip": SAVE.format("a.npz"),
    "libpng16": SAVE.format("a.png"),
    "libarchive": SAVE.format("a.npy.xz"),
    "libzstd": SAVE.format("a.parquet"),
    "libcairo": 'plot.line([1], file="a.png")!',
}
MAPPED = 'print(read_text("/proc/self/maps")!)'


class FirstNeed(TerminalTest):
    def with_broken(self, library):
        self.write(library, "not a library")
        return {"LD_LIBRARY_PATH": str(self.folder)}

    def test_start_up_loads_none_of_them(self):
        mapped = self.output("-e", MAPPED)
        self.assertEqual([library for library in [*USES, "libreadline", "libsnappy", "liblz4", "libbrotli", "libexpat"] if library in mapped], [])

    def test_a_use_loads_its_library(self):
        for library, use in USES.items():
            with self.subTest(library):
                self.assertIn(library, self.output("-e", f"_ = {use}; {MAPPED}"))

    def test_a_picture_without_libpng_names_the_package(self):
        result = self.tsl("-e", USES["libpng16"], env=self.with_broken("libpng16.so.16"))
        self.assert_fails(result, 1, "libpng16-16")
        self.assertFalse((self.folder / "a.png").exists())

    def test_only_a_terminal_needs_readline(self):
        broken = self.with_broken("libreadline.so.8")
        self.assertEqual(self.output("-i", stdin="1 + 2\n", env=broken), "3\n")
        terminal = self.terminal(env=broken)
        self.assertEqual(terminal.finish(), 1)
        self.assertIn("libreadline8", terminal.unseen())


class OpenBlas(TerminalTest):
    @unittest.skipIf(SANITIZED, "too large")
    def test_more_threads_than_it_has_buffers(self):
        for program, total in [("sum(real(ones([200, 64, 64], c128) @ ones([200, 64, 128], c128)))", 200 * 64 * 64 * 128),
                               ("sum(real(linalg.inv(broadcast_to(eye(64, dtype=c64) / 2, [256, 64, 64]))))", 256 * 64 * 2)]:
            with self.subTest(program):
                result = self.tsl("--threads", 256, "-e", program)
                self.assertEqual((result.status, result.err, result.out), (0, "", f"{total}.0\n"))

    def test_it_starts_no_threads_and_leaves_the_environment_as_it_was(self):
        program = """_ = linalg.eigh(eye(300)); _ = ones([300, 300], c64) @ ones([300, 300], c64)
                     (len(glob("/proc/self/task/*")!), env("OMP_NUM_THREADS")!, env("OPENBLAS_NUM_THREADS")!)"""
        settings = {"OMP_NUM_THREADS": "4", "OPENBLAS_NUM_THREADS": "3"}
        self.assertEqual(self.value(program, "--threads", 1, env=settings), [1, "4", "3"])
