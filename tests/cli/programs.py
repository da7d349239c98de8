"""Random programs that `jit` must be able to compile: loops, branches, updates, errors and effects.

Every expression is made for a type that is known here, and every name keeps its type. A program is a tree of `Code`,
so that one which shows a fault can be cut down.
"""

import random
from dataclasses import dataclass, field, replace

LARGE_SIDE = 96  # so that work on a matrix is deferred and fused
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
    loops: int = 0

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


class Expressions:
    """Floats stay moderate, and are compared only at odd distances, so that rounding seldom changes a program's course."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.risk = self.random.choice((0, 0, 0, 0.03, 0.1))  # the chance that a step which could fail is unguarded
        self.dtypes = ("int", self.pick(*INTEGERS[1:]), self.pick(*FLOATS), self.pick("f32", "f64"))
        self.side = self.pick(*[3] * 8, 2, 2, 8, 8, 19, 19, LARGE_SIDE)  # the length of every axis
        self.nesting = 2 if self.side == LARGE_SIDE else 3  # of loops
        self.counter = 0
        self.helpers = []

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def fresh(self, stem):
        self.counter += 1
        return f"{stem}{self.counter}"

    def number_type(self, dtypes=None):
        return Number(self.pick(*(dtypes or self.dtypes)), self.pick(0, 0, 0, 1, 1, 2))

    def any_type(self, depth=2):
        if depth == 0 or self.chance(0.7):
            return self.number_type()
        return Group((self.any_type(depth - 1), self.any_type(depth - 1)), self.pick("ab", "ab", ""))

    def index_type(self):
        return Number(self.pick("int", self.dtypes[1]))

    def elements(self, type):
        if type.rank > 0 and self.side > 3:
            numbers = f"reshape(range({self.side ** type.rank}), {[self.side] * type.rank}) * {self.random.randint(1, 40)} + 1"
            return f"sin({numbers})" if type.is_float else f"({numbers}) % 7"
        if type.rank > 0:
            return "[" + ", ".join(self.elements(type.at(type.rank - 1)) for _ in range(self.side)) + "]"
        if type.is_float:
            return repr(round(self.random.uniform(-2, 2), 3))
        return str(self.random.randint(0 if type.dtype == "u8" else -3, 6))

    def literal(self, type):
        if isinstance(type, Group):
            return type.template().format(*map(self.literal, type.items))
        return f"({self.elements(type)})" if type.weak else f"cast({self.elements(type)}, {type.dtype})"

    def index(self, scope, depth=0):
        if self.chance(0.3):
            return self.random.randrange(-self.side, self.side)
        limit = self.side + 1 if self.chance(2 * self.risk) else self.side
        return Code("{} % {}", self.value(self.index_type(), scope, depth), limit, simpler="0")

    def subscript(self, count, scope):
        """What takes `count` axes off a tensor."""
        indices = [self.index(scope) for _ in range(count)]
        return Code(("", "[{}]", self.pick("[{}, {}]", "[{}][{}]"))[count], *indices)

    def leaf(self, type, scope):
        places = [part for name in scope.names for part in parts_of(*name)]
        if isinstance(type, Group):
            same = [path for path, other in places if other == type]
            return Code("{}", self.pick(*same) if same else self.literal(type))
        wider = [(path, other) for path, other in places
                 if isinstance(other, Number) and other.dtype == type.dtype and other.rank >= type.rank]
        if not wider or self.chance(0.1):
            return Code("{}", self.literal(type))
        path, other = self.pick(*wider)
        return Code("{}{}", path, self.subscript(other.rank - type.rank, scope))

    def value(self, type, scope, depth):
        if depth <= 0 or self.chance(0.15):
            code = self.leaf(type, scope)
        elif isinstance(type, Group):
            code = self.pick(self.group, self.group, self.choice, self.updated)(type, scope, depth - 1)
        else:
            code = self.pick(*self.forms_for(type, scope))(type, scope, depth - 1)
        code.type, code.simpler = type, self.literal(type)
        return code

    def forms_for(self, type, scope):
        forms = [self.arithmetic] * 5 + [self.function, self.choice, self.where, self.converted]
        forms += [self.reduced] if type.rank < 2 else []
        forms += [self.rearranged, self.updated, self.combined] if type.rank > 0 else []
        forms += [self.higher_order, self.transformed] if scope.loops < self.nesting - 1 else []
        return forms + ([self.effect] * 2 if scope.effects and not type.weak else [])

    def operand_type(self, type):
        """One that leaves `type` as it is in arithmetic."""
        dtypes = [type.dtype] * 2 + (["float"] if type.is_float else [])
        if type.dtype != "u8" or self.chance(self.risk):
            dtypes.append("int")
        return Number(self.pick(*dtypes), self.random.randint(0, type.rank))

    def arithmetic(self, type, scope, depth):
        forms = ["({0} + {1})", "({1} - {0})", "minimum({0}, {1})", "maximum({1}, {0})"]
        if type.is_float:
            forms += ["({0} * tanh({1} + 0.1))", "({0} / (1.5 + abs({1})))", "(0.5 * {0} - {1} * 0.25)"]
        elif self.chance(3 * self.risk):
            forms = ["({0} // {1})", "({0} % {1})"] + (["({0} * {1} * 2 ** 61 % 7)"] if type.weak else [])
        else:
            forms += ["(({0} % 11) * ({1} % 5))", "({0} // ({1} % 3 + 1))", "(({0} + {1}) % 7)", "({0} & {1})"]
        return Code(self.pick(*forms), self.value(type, scope, depth), self.value(self.operand_type(type), scope, depth))

    def function(self, type, scope, depth):
        forms = ["abs({})", "(-{})"]
        if type.is_float:
            forms += ["tanh({})", "sin({})", "sqrt(1 + tanh({}) ** 2)", "exp(-abs({}))"]
        return Code(self.pick(*forms), self.value(type, scope, depth))

    def group(self, type, scope, depth):
        return Code(type.template(), *(self.value(item, scope, depth) for item in type.items))

    def choice(self, type, scope, depth):
        parts = self.condition(scope, depth), self.value(type, scope, depth), self.value(type, scope, depth)
        if isinstance(type, Number) and type.rank == 0 and type.joins_weak and self.chance(0.3):
            # One side is weak. The sum has one type, whichever is taken.
            return Code("((if {} {{ {} }} else {{ 0 }}) + {})", *parts)
        return Code("(if {} {{ {} }} else {{ {} }})", *parts)

    def where(self, type, scope, depth):
        test = self.comparison(type, scope, depth)
        return Code("where({}, {}, {})", test, self.value(type, scope, depth), self.value(type, scope, 0))

    def converted(self, type, scope, depth):
        if type.weak:
            return Code("({} * 0.25)" if type.is_float else "({} % 5)", self.value(Number("int", type.rank), scope, depth))
        source = Number(self.pick(*self.dtypes), type.rank)
        if type.rank < 2 and self.chance(0.25):
            form = self.pick("cast(sum({}, axis=0), {})", "cast(argmax({}, axis=-1), {})")
            return Code(form, self.comparison(source.at(type.rank + 1), scope, depth), type.dtype)
        truncates = source.is_float and not type.is_float
        return Code("cast(3 * tanh({}) + 3.371, {})" if truncates else "cast({}, {})",
                    self.value(source, scope, depth), type.dtype)

    def reduced(self, type, scope, depth):
        forms = ["max({}, axis=0)", "min({}, axis=-1)"]
        if type.dtype not in ("i32", "u8"):
            forms += ["sum({}, axis=-1)"] * 2
        if type.is_float:
            forms += ["mean({}, axis=0)", f"({{}} @ linspace(-0.25, 0.5, {self.side}))"]
        return Code(self.pick(*forms), self.value(type.at(type.rank + 1), scope, depth))

    def rearranged(self, type, scope, depth):
        if self.side <= 3 and self.chance(0.4):
            items = [self.value(type.at(type.rank - 1), scope, depth - 1) for _ in range(self.side)]
            return Code("[" + "{}, " * self.side + "]", *items)
        form = self.pick("{}[::-1]", "roll({}, 1)", "transpose({})", f"{{}}[range({self.side})[::-1] // 2]")
        return Code(form, self.value(type, scope, depth))

    def combined(self, type, scope, depth):
        """Functions of two tensors that go along an axis."""
        forms = ["concat(({0}[1:], {1}[:1]))", "({0} - max({1}, axis=-1, keepdims=true))", "({0} + {1}[..., none, 0])", "scatter_add({0}, [[{2}]], {1}[:1])"]
        if type.is_float:
            forms += ["({0} * softmax({1}))", "tanh(cumsum({0}) / 4 + {1})", "(({0} + 1) - logsumexp({1}))"]
            forms += ["tanh({0} @ tanh({1}) / 8)"] if type.rank == 2 else ["({0} / (1 + norm({1})))"]
        return Code(self.pick(*forms), self.value(type, scope, depth), self.value(type, scope, depth),
                    Code("abs({}) % 2", self.value(self.index_type(), scope, 0), simpler="0"))

    def transformed(self, type, scope, depth):
        """A function that captures names, called at once or through a transform."""
        name = self.fresh("z")
        forms = ["(({0}) => {1})({2})", "jit({0} => {1})({2})"]
        if type.is_float:
            forms += ["tanh(grad({0} => sum(sin({1} + {0})))({2}))", "tanh(jvp({0} => {1} + {0}, {2}, {2} * 0 + 1)[1])"]
        if type.rank > 0 and self.chance(0.4):
            body = self.value(type.at(type.rank - 1), scope.of_lambda((name, type.at(type.rank - 1))), depth + 1)
            return Code("vmap({0} => {1})({2})", name, body, self.value(type, scope, 0))
        body = self.value(type, scope.of_lambda((name, type)), depth + 1)
        return Code(self.pick(*forms), name, body, self.value(type, scope, 0))

    def path_into(self, type, scope):
        """Steps to a part of a value, of which there may be none, and the part's type."""
        steps, type = self.pick(*parts_of("", type))
        if isinstance(type, Group):
            return Code("{}", steps), type
        if type.rank > 0 and self.chance(0.15):
            return Code("{}{}", steps, self.pick("[1:]", "[::2]", "[..., :1]")), type.at(0)
        count = self.random.randint(0, type.rank)
        return Code("{}{}", steps, self.subscript(count, scope)), type.at(type.rank - count)

    def updated(self, type, scope, depth):
        path, part = self.path_into(type, scope)
        if not str(path):
            return self.leaf(type, scope)
        return Code("({} with {} = {})", self.value(type, scope, depth), path, self.value(part, scope, depth))

    def higher_order(self, type, scope, depth):
        source = Number(self.pick(*self.dtypes), self.pick(1, 1, 2))
        items = self.value(source, scope, 0)
        item, carried = self.fresh("e"), self.fresh("c")
        inside = scope.of_lambda((item, source.at(source.rank - 1)))
        kind = self.pick("fold", "scan", "map") if type.rank > 0 else self.pick("fold", "last")
        if kind == "map":
            return Code("map({}, {} => {})", items, item, self.value(type.at(type.rank - 1), inside, depth + 1))
        state = self.any_type(1) if kind == "scan" else type
        inside = inside.inner((carried, state))
        start, step = self.value(state, scope, 0), self.value(state, inside, depth + 1)
        if kind == "fold":
            return Code("fold({}, {}, ({}, {}) => {})", items, start, carried, item, step)
        output = self.value(type.at(max(type.rank - 1, 0)), inside, depth)
        return Code("scan({}, {}, ({}, {}) => ({}, {}))[{}]", items, start, carried, item, step, output, int(kind == "scan"))

    def effect(self, type, scope, depth):
        shape = [self.side] * type.rank
        if self.chance(0.3):
            return Code("cast(abs(cell!{}) + zeros({}), {})", "[0]" if type.rank == 0 else "", shape, type.dtype)
        if not type.is_float:
            return Code("cast(randint(0, 7, {})!, {})", shape, type.dtype)
        if self.chance(0.15):
            return Code("rsample(dist.normal({}, 0.5))!", self.value(type, scope, depth))
        if self.chance(0.2):
            return Code("dropout({}, 0.5)!", self.value(type, scope, depth))
        return Code("{}({}, {})!", self.pick("rand", "randn"), shape, type.dtype)

    def comparison(self, type, scope, depth):
        a, b = self.value(type, scope, depth), self.value(self.operand_type(type), scope, 0)
        if type.is_float:
            return Code("({} {} {} + 0.3717)", a, self.pick("<", ">="), b)
        return Code("({} {} {})", a, self.pick("<", "<=", ">", "==", "!="), b)

    def condition(self, scope, depth):
        kind = self.random.randrange(8 if depth > 0 else 5)
        if kind == 0 and scope.flags:
            code = Code("{}", self.pick(*scope.flags))
        elif kind == 1:
            code = Code("{}{}", self.pick("any", "all"), self.comparison(self.number_type().at(1), scope, depth))
        elif kind < 5:
            code = self.comparison(self.number_type().at(0), scope, depth)
        else:
            word = ("and", "or", "and not")[kind - 5]
            code = Code("({} {} {})", self.condition(scope, depth - 1), word, self.condition(scope, depth - 1))
        code.type, code.simpler = bool, self.pick("true", "false")
        return code


class Statements(Expressions):
    def block(self, scope, depth, most=3):
        scope = scope.inner()
        lines = [self.statement(scope, depth) for _ in range(self.random.randint(1, most))]
        return Code("{}" * len(lines), *lines)

    def statement(self, scope, depth):
        forms = [self.assignment] * 4 + [self.local, self.exchange, self.leap, self.leap]
        forms += [self.flag] if scope.flags else []
        forms += [self.assertion] if self.risk else []
        forms += [self.output, self.write] if scope.effects else []
        if depth > 0:
            forms += [self.branch] * 3 + [self.call]
            forms += [self.for_loop, self.while_loop] * 2 + [self.accumulation] if scope.loops < self.nesting else []
        return Code("{}\n", self.pick(*forms)(scope, depth - 1), simpler="")

    def assignment(self, scope, depth):
        name, type = self.pick(*scope.state)
        path, part = self.path_into(type, scope)
        if isinstance(part, Number) and self.chance(0.6):
            if part.is_float and self.chance(0.3):
                return Code("{}{} {} 1.5 + sin({})", name, path, self.pick("*=", "/="), self.value(part, scope, 1))
            form = "{}{} {} tanh({})" if part.is_float else "{}{} {} {} % 5"
            return Code(form, name, path, self.pick("+=", "-="), self.value(part, scope, 2))
        return Code("{}{} = {}", name, path, self.value(part, scope, 2))

    def exchange(self, scope, depth):
        chosen = self.random.sample(scope.state, min(2, len(scope.state)))
        pair = Group(tuple(type for _, type in chosen))
        return Code("{} = {}", pair.template().format(*(name for name, _ in chosen)), self.group(pair, scope, 1))

    def local(self, scope, depth):
        name, type = self.fresh("x"), self.any_type()
        code = Code("{} = {}", name, self.value(type, scope, 2))
        scope.names.append((name, type))
        return code

    def flag(self, scope, depth):
        name = self.pick(*scope.flags)
        return Code("{} = {} {} {}", name, self.condition(scope, 1), self.pick("and", "or", "!="), name)

    def leap(self, scope, depth):
        if scope.loops == 0 and self.chance(0.5):
            return self.assignment(scope, depth)
        word = self.pick("break", "continue") if scope.loops and self.chance(0.8) else f"return {scope.result}"
        before = self.block(scope, 0, 1) if self.chance(0.3) else ""
        return Code("if {} {{\n{}{}\n}}", self.condition(scope, 1), before, word)

    def assertion(self, scope, depth):
        return Code('assert({} or {}, "{}")', self.condition(scope, 0), self.condition(scope, 1), self.fresh("check"))

    def output(self, scope, depth):
        if self.chance(0.2):
            return Code('print(f"{} {{{}}}")', self.fresh("line"), self.leaf(self.number_type().at(0), scope))
        return Code('print("{}", {})', self.fresh("line"), self.value(self.any_type(), scope, 1))

    def write(self, scope, depth):
        if self.chance(0.5):
            return Code("{}(cell, tanh({}))", self.pick("assign", "assign_add"), self.value(Number("f32", 1), scope, 1))
        inside = scope.of_lambda(("old", Number("f32", 1)))
        return Code("modify(cell, old => old with [{}] = {})", self.index(inside), self.value(Number("f32"), inside, 1))

    def branch(self, scope, depth):
        first = Code("if {} {{\n{}}}", self.condition(scope, 2), self.block(scope, depth))
        if self.chance(0.5):
            return first
        return Code("{} else {{\n{}}}", first, self.block(scope, depth))

    def sequence(self, scope):
        """What a `for` goes over, and the type of its items."""
        kind = self.random.randrange(6)
        if kind == 0:
            return Code("range({})", self.pick(0, 1, 2, 5, *([] if scope.loops else [12, 40, 70]))), Number("int")
        if kind == 1:
            return Code("range({})", self.pick("1, 6, 2", "4, 0, -1")), Number("int")
        if kind == 2:
            form = self.pick("range({} % 5)", "range({} % 3, 4)", "range({} % 7, 0, -2)")
            return Code(form, self.value(self.index_type(), scope, 1)), Number("int")
        if kind == 3:
            type = self.any_type(1)
            return self.group(Group((type, type)), scope, 1), type
        type = self.number_type().at(self.pick(1, 1, 2))
        return self.value(type, scope, 1), type.at(type.rank - 1)

    def for_loop(self, scope, depth):
        (items, type), name = self.sequence(scope), self.fresh("i")
        if "range" not in items.template and self.chance(0.2):
            position = self.fresh("j")
            body = self.block(scope.inner((name, type), (position, Number("int")), loops=scope.loops + 1), depth)
            return Code("for ({}, {}) in enumerate({}) {{\n{}}}", position, name, items, body)
        body = self.block(scope.inner((name, type), loops=scope.loops + 1), depth)
        return Code("for {} in ({}) {{\n{}}}", name, items, body)

    def while_loop(self, scope, depth):
        """A counter bounds each one. The body can read it, but not rebind it."""
        name, type = self.fresh("n"), self.index_type()
        inside = scope.inner((name, type), loops=scope.loops + 1)
        form = self.pick("{0} = {1} % 5\nwhile {0} > 0 {{\n{0} -= 1\n{3}}}",
                         "{0} = {1} % 3\nwhile {0} < 5 and {2} {{\n{0} += 1\n{3}}}",
                         "{0} = {1} % 3\nwhile true {{\n{0} += 1\nif {0} > 5 or {2} {{ break }}\n{3}}}")
        return Code(form, name, self.value(type, scope, 1), self.condition(inside, 1), self.block(inside, depth))

    def accumulation(self, scope, depth):
        """A weak start, which takes the type that the loop gives it."""
        name, type = self.pick(*scope.state)
        path, part = self.pick(*(part for part in parts_of(name, type) if isinstance(part[1], Number)))
        (items, item_type), item, total = self.sequence(scope), self.fresh("i"), self.fresh("total")
        inside = scope.inner((item, item_type), loops=scope.loops + 1)
        term = Code("tanh({})" if part.is_float else "{} % 5", self.value(part.at(0), inside, 2))
        return Code("{0} = {6}\nfor {1} in ({2}) {{\nif {3} {{ {0} += {4} }}\n}}\n{5} += {0}",
                    total, item, items, self.condition(inside, 0), term, path,
                    0 if part.joins_weak else self.literal(part.at(0)))

    def call(self, scope, depth):
        """Calls a new function, which may end by calling itself."""
        (target, type), name, other = self.pick(*scope.state), self.fresh("helper"), self.any_type()
        count_type = self.index_type()
        effects = scope.effects and self.chance(0.5)
        inside = Scope([("s", type), ("t", other), ("k", count_type)], [("s", type)], result="s", effects=effects)
        ending = "s"
        if self.chance(0.6):
            ending = Code(self.pick("if k <= 0 {{ s }} else {{ {}(s, {}, k - 1) }}",
                                    "if k > 0 {{ return {}(s, {}, k - 1) }}\ns"),
                          name, self.value(other, inside, 1), simpler="s")
        body = self.block(inside, min(depth, 1))
        self.helpers.append(Code("{}(s, t, k) = {}{{\n{}{}\n}}\n", name, "do " * effects, body, ending, simpler=""))
        return Code("{0} = {1}({0}, {2}, {3} % 4){4}", target, name, self.value(other, scope, 1),
                    self.value(count_type, scope, 1), "!" * effects)


class Program(Statements):
    """Defines `f(floats, others)`, where both are tuples. With `effects` it gives an action, which may use `cell`."""

    def __init__(self, seed):
        super().__init__(seed)
        self.seed = seed
        self.effects = self.chance(0.4)
        self.floats = Group((self.number_type(self.dtypes[2:]), self.number_type(self.dtypes[2:])))
        self.others = Group((self.index_type(), self.any_type()))
        parameters = list(zip("pqrs", (*self.floats.items, *self.others.items)))
        scope = Scope(list(parameters), parameters[:1] + parameters[3:], effects=self.effects)
        starts = [self.local(scope, 0) for _ in range(self.random.randint(1, 2))]
        scope.state += scope.names[len(parameters):]
        starts.append(Code("done = {}", self.pick("false", self.condition(scope, 1))))
        scope.flags = ["done"]
        scope.result = "(" + "".join(f"{name}, " for name, _ in scope.state) + "if done { 1 } else { 0 })"
        loop = Code("{}\n", self.pick(self.for_loop, self.while_loop)(scope, 2), simpler="")
        body = Code("{}\n" * len(starts) + "{}{}{}", *starts, self.block(scope, 1, 1), loop, self.block(scope, 2, 2))
        self.code = Code("{}" * len(self.helpers) + "f((p, q), (r, s)) = {}{{\n{}{}\n}}\n",
                         *self.helpers, "do " * self.effects, body, scope.result)

    def text(self):
        """With its blocks indented."""
        lines, depth = [f"cell <- initialized_variable(ones([{self.side}]))"], 0
        for line in str(self.code).splitlines():
            depth -= line.startswith("}")
            lines.append("  " * depth + line)
            depth += line.endswith("{")
        return "\n".join(lines) + "\n"

    def simplify(self, still_fails):
        """Replaces one piece after another with something simpler, wherever `still_fails()` holds afterwards."""
        before = None
        while before != str(self.code):
            before = str(self.code)
            self.simplify_within(self.code, still_fails)

    def simplify_within(self, code, still_fails):
        alike = [child for child in code.children() if code.type and child.type == code.type]
        for candidate in [code.simpler, *alike]:
            if candidate is None or len(str(candidate)) >= len(str(code)):
                continue
            kept, code.stand_in = code.stand_in, candidate
            if still_fails():
                break
            code.stand_in = kept
        for child in code.children():
            self.simplify_within(child, still_fails)
