"""What random programs are made of: types, scopes, and text that can be cut down."""

from dataclasses import dataclass, field, replace

INTEGERS = ("int", "i64", "i32", "u8")  # "int" and "float" are weak
FLOATS = ("float", "f32", "f64")


@dataclass(frozen=True)
class Number:
    dtype: str
    rank: int = 0

    def at(self, rank):
        return Number(self.dtype, rank)

    @property
    def weak(self):
        return self.dtype in ("int", "float")

    @property
    def joins_weak(self):
        """Whether a weak number may take its type in a branch or a loop. A narrow integer would wrap."""
        return self.dtype not in ("i32", "u8")

    @property
    def is_float(self):
        return self.dtype in FLOATS


@dataclass(frozen=True)
class Group:
    """A record, or a tuple if it has no keys."""

    items: tuple
    keys: str = ""

    def steps(self):
        return [f".{key}" for key in self.keys] or [f"[{i}]" for i in range(len(self.items))]

    def template(self):
        if self.keys:
            return "{{" + ", ".join(f"{key}: {{}}" for key in self.keys) + "}}"
        return "(" + "{}, " * len(self.items) + ")"


class Code:
    """Text with other code in its `{}` holes. `simpler` is text that could stand in its place, or None."""

    def __init__(self, template, *parts, simpler=None):
        self.template, self.parts, self.simpler = template, parts, simpler
        self.type = None  # of an expression
        self.stand_in = None

    def __str__(self):
        return self.template.format(*self.parts) if self.stand_in is None else str(self.stand_in)

    def children(self):
        if self.stand_in is not None:
            return [self.stand_in] if isinstance(self.stand_in, Code) else []
        return [part for part in self.parts if isinstance(part, Code)]


@dataclass
class Scope:
    names: list  # of (name, type), all that can be read
    state: list = field(default_factory=list)  # those that may be rebound
    flags: list = field(default_factory=list)  # names of booleans, which may be rebound too
    result: str = ""  # what `return` gives
    effects: bool = False
    loops: int = 0  # that it is in
    indices: int = 0  # likewise

    def inner(self, *names, **changes):
        return replace(self, names=[*self.names, *names], **changes)

    def of_lambda(self, *names):
        return Scope([*self.names, *names], loops=self.loops + 1)


def parts_of(path, type):
    """Each path through records and tuples, with its type."""
    yield path, type
    if isinstance(type, Group):
        for step, item in zip(type.steps(), type.items):
            yield from parts_of(path + step, item)
