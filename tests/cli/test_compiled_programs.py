"""Compiling never changes a result, an error, the order of effects or the random numbers.

Seeded random programs run in the VM, and then compiled in each way, alone and under `grad`, `jvp` and `vmap`. A program
that differs is cut down and shown. TSL_SEED is the first seed, and TSL_SECONDS goes on with more for so long.
"""

import itertools
import math
import os
import re
import subprocess
import time
from dataclasses import dataclass

from programs import Program
from support import SANITIZED, TslTest

PROGRAMS = 12 if SANITIZED else 40
BATCH = 20  # programs in one process
SECONDS_TO_SIMPLIFY = 20
TOO_SLOW = "it did not end\n"


@dataclass
class Mode:
    name: str
    options: tuple
    environment: dict
    definitions: str  # of `compiled` and `batched`
    evidence: str = ""  # in what `--dump plan` lists, that this way was taken


JIT = "compiled(f) = jit(f, strict=true); batched = vmap"
VM = Mode("the VM", ("--no-compile",), {}, "compiled(f) = f; batched = looped")
# A program that this sends elsewhere is chaotic, so that compiling could change its results by rounding alone.
NUDGED = Mode("the VM, with other rounding", VM.options, {}, VM.definitions + """
(sin, tanh, exp, sqrt) = map((sin, tanh, exp, sqrt), f => x => f(x) * (1 + 3e-7))""")
PLANS = Mode("a plan", ("--no-compile",), {}, JIT, "plan for the call")
NATIVE = Mode("native code", (), {"TSL_NATIVE_AFTER": "0"}, JIT, "native code for a loop")
HOT = Mode("hot loops", (), {"TSL_HOT_AFTER": "0"}, "compiled(f) = f; batched = vmap", "plan for the hot loop")

# `run` gives a result, whether the function is pure or gives an action. A weak number takes the dtype that it meets.
PRELUDE = """run(x) = if type(x) == "Build" { x } else { pure(x) }
show(tree) = do { for x in leaves(tree) { print(dtype(x), dtype(x * 0 + cast(0, i8)), dtype(x * 0 + cast(0, f16)), x) } }
score(tree) = fold(leaves(tree), 0, (total, x) => total + sum(tanh(cast(x, f64) / 4)))
scored(f) = (a, b) => score(f(a, b))
scored_action(f) = (a, b) => do { score(f(a, b)!) }
stacked(trees) = tree_map(...trees, (...items) => stack(items))
example(tree, i) = tree_map(tree, x => x[i])
looped(f) = (a, b) => {
  results = tabulate(len(a[0]), i => f(example(a, i), example(b, i)))
  if type(results[0]) == "Build" { do { stacked(sequence(results)!) } } else { stacked(results) }
}
forward(f) = (a, b) => jvp(x => f(x, b), a, tree_map(a, cos))
"""

# LOSS makes a function that gives one number of one that gives a tree.
PLAIN = "compiled(f)"
DERIVATIVES = ("compiled(value_and_grad(LOSS(f)))", "value_and_grad(LOSS(compiled(f)))", "compiled(forward(f))",
               "forward(compiled(f))", "compiled(forward(grad(LOSS(f))))", "compiled(grad(LOSS(grad(LOSS(f)))))")
BATCHES = ("compiled(batched(f))", "batched(compiled(f))", "compiled(batched(grad(LOSS(f))))",
           "compiled(grad(LOSS(batched(f))))", "compiled(forward(batched(f)))", "compiled(batched(forward(f)))")

MARK = re.compile(r"^@ (\d+ \w+)\n", re.MULTILINE)
FLOAT = re.compile(r"(-?(?:\d+\.\d+(?:e[-+]?\d+)?|\d+e[-+]?\d+|\binf\b|\bnan\b))")
MESSAGE = re.compile(r"^(?:error|warning): .*(?:\n *--> .*)?", re.MULTILINE)
# A transform puts its name before an error, and the VM's stand-in for `vmap` is `looped`.
PREFIX = re.compile(r"^error: (?:(?:jit|vmap): )+", re.MULTILINE)
ENTRY = re.compile(r"--> (?:<repl>|prelude.tsl).*")


class Case:
    """A program, with the calls that are made of it."""

    def __init__(self, seed):
        self.program = program = Program(seed)
        self.calls = [self.call(PLAIN), self.call(PLAIN), self.call(program.pick(*DERIVATIVES)),
                      self.call(program.pick(*BATCHES))]

    def call(self, function):
        program = self.program
        types = (program.floats, program.others)
        if "batched" in function:
            arguments = [f"stacked(({', '.join(program.literal(type) for _ in range(4))}))" for type in types]
        else:
            arguments = map(program.literal, types)
        function = function.replace("LOSS", "scored_action" if program.effects else "scored")
        return f"show(run({function}({', '.join(arguments)}))!)"

    def entries(self):
        seed = self.program.seed
        yield mark(seed, "load")
        yield f":load {seed}.tsl"
        for i, call in enumerate(self.calls):
            yield mark(seed, i) + f"; seed({i})"
            yield call
            yield 'print("afterwards", rand([])!, cell!)'
        yield mark(seed, "end")


def mark(seed, step):
    return f'print("@ {seed} {step}"); eprint("@ {seed} {step}")'


def sections(text):
    pieces = MARK.split(text)
    return dict(zip(pieces[1::2], pieces[2::2]))


def agree(a, b):
    """Whether two texts are the same but for the rounding of floats."""
    a, b = FLOAT.split(a), FLOAT.split(b)
    if a[::2] != b[::2]:
        return False
    pairs = [(float(x), float(y)) for x, y in zip(a[1::2], b[1::2])]
    return all(math.isclose(x, y, rel_tol=2e-3, abs_tol=2e-4) or (math.isnan(x) and math.isnan(y)) for x, y in pairs)


@dataclass
class Outcome:
    """What a case did: for each call, its output and its messages with their places."""

    calls: list
    listing: str
    rejected: bool
    crash: str = ""

    def difference_from(self, wanted):
        """The number of the first call that differs, or None."""
        return next((i for i, pair in enumerate(zip(self.calls, wanted.calls)) if not agree(*pair)), None)


class CompiledPrograms(TslTest):
    def session(self, mode, cases):
        """Runs the cases in one REPL, which goes on after an error. Gives its two streams, and whether it ended well."""
        self.write("prelude.tsl", PRELUDE + mode.definitions)
        for case in cases:
            self.write(f"{case.program.seed}.tsl", case.program.text())
        entries = [":load prelude.tsl", *(entry for case in cases for entry in case.entries()), "exit(0)\n"]
        try:
            result = self.tsl("-i", "--dump", "plan", *mode.options, stdin="\n".join(entries), env=mode.environment)
        except subprocess.TimeoutExpired as late:
            return (late.stdout or b"").decode(), (late.stderr or b"").decode() + TOO_SLOW, False
        return result.out, result.err + (f"exit status {result.status}\n" if result.status else ""), result.status == 0

    def outcomes(self, mode, cases):
        out, err, ended_well = self.session(mode, cases)
        if not ended_well and len(cases) > 1:
            return [self.outcomes(mode, [case])[0] for case in cases]
        output, messages = sections(out), sections(err)
        outcomes = []
        for case in cases:
            steps = [f"{case.program.seed} {i}" for i in range(len(case.calls))]
            said = ["\n".join(MESSAGE.findall(messages[step])) for step in steps if step in messages]
            said = [ENTRY.sub("", PREFIX.sub("error: ", text)) for text in said]
            outcomes.append(Outcome(calls=[output.get(step, "") + text for step, text in zip(steps, said)],
                                    listing="".join(messages.get(step, "") for step in steps),
                                    rejected="error: " in messages.get(f"{case.program.seed} load", ""),
                                    crash="" if ended_well else err[-3000:]))
        return outcomes

    def first_fault(self, case, wanted, got):
        """The number of the first call that went wrong, or None."""
        # A batch of long loops can be too much for the VM under the sanitizers, and then nothing is known.
        if TOO_SLOW in wanted.crash and not got.crash:
            return None
        if wanted.crash or got.crash:
            return min(len(wanted.calls), len(got.calls)) - 1
        call = got.difference_from(wanted)
        if call is None:
            return None
        nudged, = self.outcomes(NUDGED, [case])
        return call if agree(nudged.calls[call], wanted.calls[call]) else None

    def compare(self, mode, case):
        """The outcomes of the VM and of the mode, if they differ."""
        wanted, = self.outcomes(VM, [case])
        if wanted.rejected:
            return None
        got, = self.outcomes(mode, [case])
        return None if self.first_fault(case, wanted, got) is None else (wanted, got)

    def report(self, mode, case, call):
        """Describes a difference, with as little of the program as still shows one of the same kind."""
        every_call, case.calls = case.calls, case.calls[call:call + 1]
        if not self.compare(mode, case):
            case.calls = every_call
        first = self.compare(mode, case)
        if not first:
            return f"seed {case.program.seed} differs in {mode.name}, but only after other programs"
        deadline = time.monotonic() + SECONDS_TO_SIMPLIFY

        def kind(pair):
            return pair and [(bool(outcome.crash), re.findall(r"error: \D{,40}", "".join(outcome.calls))) for outcome in pair]

        case.program.simplify(lambda: time.monotonic() < deadline and kind(self.compare(mode, case)) == kind(first))
        wanted, got = self.compare(mode, case) or first
        return "\n".join([f"seed {case.program.seed} differs in {mode.name}:", case.program.text(), *case.calls,
                          "--- the VM gives", *wanted.calls, wanted.crash, f"--- {mode.name} gives", *got.calls, got.crash])

    def batches(self):
        first = int(os.environ.get("TSL_SEED", 0))
        deadline = time.monotonic() + float(os.environ.get("TSL_SECONDS", 0)) / 3
        for start in itertools.count(first, BATCH):
            if start >= first + PROGRAMS and time.monotonic() >= deadline:
                return
            yield [Case(seed) for seed in range(start, start + min(BATCH, PROGRAMS))]

    def check(self, mode):
        made = compared = compiled = 0
        for cases in self.batches():
            made += len(cases)
            # The checker rejects a few, for a value that is never read.
            accepted = [pair for pair in zip(cases, self.outcomes(VM, cases)) if not pair[1].rejected]
            for (case, wanted), got in zip(accepted, self.outcomes(mode, [case for case, _ in accepted])):
                compared += 1
                compiled += mode.evidence in got.listing
                call = self.first_fault(case, wanted, got)
                if call is not None:
                    with self.subTest(seed=case.program.seed):
                        self.fail(self.report(mode, case, call))
        self.assertGreater(compared, made * 0.6)
        self.assertGreater(compiled, compared * 0.4, f"too few programs ran as {mode.name}")

    def test_plans(self):
        self.check(PLANS)

    def test_native_code(self):
        if "native code: LLVM" not in self.output("--version"):
            self.skipTest("LLVM is not installed")
        self.check(NATIVE)

    def test_hot_loops(self):
        self.check(HOT)

    def test_a_hot_loop_leaves_nothing_behind_for_a_return_that_was_not_taken(self):
        program = """double(x) = { y = x + x; z = (y, y, y, y); z[0] }
            f(x) = { for i in range(30) { if i == 99 { return (x + i, x * i, x - i) } }; (double(x),) }
            f([1, 2])"""
        result = self.tsl("--dump", "plan", "-o", "json", "-e", program, env=HOT.environment)
        self.assertEqual((result.status, result.out), (0, "[[2,4]]\n"), result.err)
        self.assertIn(HOT.evidence, result.err)
