"""What the process-level tests share. They test the binary that $TSL names, by default build/tsl."""
import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TSL = str(Path(os.environ.get("TSL", ROOT / "build" / "tsl")).resolve())
TIMEOUT = 60
SANITIZED = any(mark in Path(TSL).read_bytes() for mark in (b"__asan_init", b"__tsan_init"))
INSTRUMENTED = SANITIZED or b".gcda" in Path(TSL).read_bytes()

# A shell's background job ignores SIGINT, and tsl would inherit that. With a handler here, it starts with the default.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Result:
    """How a run ended. `out` and `err` are text, and `raw` is standard output as bytes."""

    def __init__(self, done):
        self.status = done.returncode
        self.raw = done.stdout or b""
        self.out = self.raw.decode(errors="replace")
        self.err = (done.stderr or b"").decode(errors="replace")


class TslTest(unittest.TestCase):
    """Each test runs tsl in an empty folder of its own, `self.folder`, which is also its home."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        """Makes a file from text or bytes, and gives its path."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def environment(self, extra=None):
        personal = ("NO_COLOR", "TSL_HISTORY", "TSL_PATH", "XDG_STATE_HOME")
        inherited = {name: value for name, value in os.environ.items() if name not in personal}
        return {**inherited, "HOME": str(self.folder), **(extra or {})}

    def tsl(self, *args, stdin=b"", env=None, **options):
        """Runs tsl to its end. `stdin` is text or bytes, and other options go to subprocess.run."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": TIMEOUT, **options}
        data = stdin.encode() if isinstance(stdin, str) else stdin
        command = [TSL, *map(str, args)]
        return Result(subprocess.run(command, input=data, cwd=self.folder, env=self.environment(env), **options))

    def start(self, *args, env=None, **options):
        """Starts tsl with unbuffered pipes, and gives the subprocess.Popen. It is killed when the test ends."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [TSL, *map(str, args)]
        process = subprocess.Popen(command, bufsize=0, cwd=self.folder, env=self.environment(env), **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def output(self, *args, **options):
        """The standard output of a run that must succeed."""
        result = self.tsl(*args, **options)
        self.assertEqual(result.status, 0, result.err)
        return result.out

    def value(self, program, *args, **options):
        """A program's result, by way of JSON. `args` follow the program."""
        return json.loads(self.output("-o", "json", "-e", program, *args, **options))

    def assert_fails(self, result, status, *mentions):
        """Checks the exit status, and that standard error has each text."""
        self.assertEqual(result.status, status, result.err)
        for text in mentions:
            self.assertIn(text, result.err)
