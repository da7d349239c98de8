"""Runs tsl on a real pseudo-terminal."""
import fcntl
import os
import pty
import re
import select
import struct
import termios
import time

from support import TIMEOUT, TslTest

PROMPT, MORE = "tsl> ", "...> "
CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r|\x07")


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Terminal:
    """tsl with the terminal as its three streams. `raw` is all that it has written."""

    def __init__(self, test, args, env, columns, rows):
        self.master, slave = pty.openpty()
        test.addCleanup(os.close, self.master)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.process = test.start(*args, env={"TERM": "xterm", "INPUTRC": "/dev/null", **env}, stdin=slave,
                                  stdout=slave, stderr=slave, start_new_session=True, preexec_fn=take_terminal)
        os.close(slave)
        self.raw = b""
        self.seen = 0

    def send(self, keys):
        os.write(self.master, keys.encode())

    def unseen(self):
        return CONTROL_SEQUENCE.sub("", self.raw.decode(errors="ignore"))[self.seen:]

    def receive(self, deadline):
        """Waits for more output, and gives false once tsl has ended."""
        if not select.select([self.master], [], [], max(deadline - time.monotonic(), 0))[0]:
            raise AssertionError(f"nothing more came after {self.unseen()!r}")
        try:
            data = os.read(self.master, 1 << 16)
        except OSError:
            data = b""
        self.raw += data
        return bool(data)

    def expect(self, text):
        """Waits for a text, and gives what came before it, without control sequences."""
        deadline = time.monotonic() + TIMEOUT
        while text not in self.unseen():
            if not self.receive(deadline):
                raise AssertionError(f"tsl ended without {text!r}, after {self.unseen()!r}")
        before = self.unseen().partition(text)[0]
        self.seen += len(before) + len(text)
        return before

    def enter(self, keys, prompt=PROMPT):
        """Types a line, and gives what was written between it and the next prompt."""
        self.send(keys + "\r")
        self.expect("\n")
        return self.expect(prompt)

    def finish(self):
        """Waits for tsl to end, and gives its exit status."""
        deadline = time.monotonic() + TIMEOUT
        while self.receive(deadline):
            pass
        return self.process.wait(TIMEOUT)


class TerminalTest(TslTest):
    def terminal(self, *args, env=None, columns=80, rows=24):
        return Terminal(self, args, env or {}, columns, rows)

    def repl(self, *args, **options):
        terminal = self.terminal(*args, **options)
        terminal.expect(PROMPT)
        return terminal

    def screen(self, *args, **options):
        """The lines that a successful run writes to a terminal."""
        terminal = self.terminal(*args, **options)
        self.assertEqual(terminal.finish(), 0, terminal.unseen())
        return terminal.unseen().splitlines()
