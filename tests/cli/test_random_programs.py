"""Seeded random programs must print what the same programs print in Python.

They rebind names in nested branches and loops and update shared vectors, so a register that is moved, cleared or
reused too early gives a wrong result.
"""

import random

from support import TslTest

PROGRAMS = 60
NAMES = "abcd"


class Generator:
    """Each method gives a pair: tsl, and Python. A value is a vector of three integers."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counter = 0

    def fresh(self):
        self.counter += 1
        return f"n{self.counter}"

    def value(self, names, depth):
        kind = self.random.randrange(8) if depth else 0
        if kind < 2:
            name = self.random.choice(names)
            return name, name
        (x, px), (y, py) = self.value(names, depth - 1), self.value(names, depth - 1)
        i, k = self.random.randrange(3), self.random.randrange(97)
        if kind == 2:
            return f"(({x} + {y} + {k}) % 97)", f"mix({px}, {py}, {k})"
        if kind == 3:
            return f"({x} with [{i}] = {y}[0])", f"put({px}, {i}, {py}[0])"
        if kind == 4:
            c, pc = self.condition(names, depth - 1)
            return f"(if {c} {{ {x} }} else {{ {y} }})", f"({px} if {pc} else {py})"
        if kind == 5:
            return f"({x} |> (v => [v[{i}], {y}[1], {k}]))", f"[{px}[{i}], {py}[1], {k}]"
        if kind == 6:
            return f"second({x}, y={y})", py
        return f"{{...{{p: {x}}}, q: {y}}}.p", px

    def condition(self, names, depth):
        kind = self.random.randrange(5) if depth else 0
        if kind < 2:
            (x, px), (y, py) = self.value(names, depth), self.value(names, 0)
            return f"{x}[0] < {y}[1]", f"{px}[0] < {py}[1]"
        (c, pc), (d, pd) = self.condition(names, depth - 1), self.condition(names, depth - 1)
        word = ("and", "or", "and not")[kind - 2]
        return f"({c} {word} {d})", f"({pc} {word} {pd})"

    def block(self, names, depth, in_loop):
        names, lines, python = list(names), [], ["pass"]
        for _ in range(self.random.randrange(1, 5)):
            line, more = self.statement(names, depth, in_loop)
            lines.append(line)
            python += more
        return "{\n" + "\n".join(lines) + "\n}", ["    " + line for line in python]

    def statement(self, names, depth, in_loop):
        kind = self.random.randrange(8 if depth else 4)
        (x, px), (y, py), (c, pc) = self.value(names, 2), self.value(names, 1), self.condition(names, 1)
        first, second = self.random.sample(names, 2)
        if kind == 0:
            names.append(self.fresh())
            return f"{names[-1]} = {x}", [f"{names[-1]} = {px}"]
        if kind == 1:
            return f"({first}, {second}) = ({x}, {y})", [f"{first}, {second} = {px}, {py}"]
        if kind == 2 and in_loop:
            word = self.random.choice(["break", "continue"])
            return f"if {c} {{ {word} }}", [f"if {pc}: {word}"]
        if kind < 4:
            return f"{first} = {x}", [f"{first} = {px}"]
        body, python = self.block(names, depth - 1, in_loop or kind > 5)
        if kind == 4:
            return f"if {c} {body}", [f"if {pc}:", *python]
        if kind == 5:
            other, more = self.block(names, depth - 1, in_loop)
            return f"if {c} {body} else {other}", [f"if {pc}:", *python, "else:", *more]
        if kind == 6:
            return f"for _ in {x} {body}", ["for _ in range(3):", *python]
        n = self.fresh()
        return f"{n} = 0\nwhile {{ {n} = {n} + 1; {n} < 3 }} {body}", ["for _ in range(2):", *python]


def expected_of(lines):
    scope = {
        "mix": lambda x, y, k: [(p + q + k) % 97 for p, q in zip(x, y)],
        "put": lambda x, i, v: x[:i] + [v] + x[i + 1 :],
    }
    exec("\n".join(lines), scope)
    return scope["result"]


class RandomPrograms(TslTest):
    def test_they_agree_with_python(self):
        for seed in range(PROGRAMS):
            generator = Generator(seed)
            # Unused names push the others towards and across the boundary between two groups of registers.
            start = [f"unused{i} = 0" for i in range((0, 56, 58, 60, 62)[seed % 5])]
            start += [f"{name} = [{i}, {50 - i}, {7 * i}]" for i, name in enumerate(NAMES)]
            blocks = [generator.block(NAMES, 3, False) for _ in range(4)]
            result = "[" + ", ".join(generator.random.sample(NAMES, 2)) + "]"
            program = "\n".join(["second(x, y) = y", *start, *(block for block, _ in blocks), result])
            python = [*start, "if True:", *(line for _, lines in blocks for line in lines), f"result = {result}"]
            with self.subTest(seed=seed):
                self.assertEqual(self.value(program), expected_of(python))
