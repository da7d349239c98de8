"""Random expressions of a given type."""

import random

from programs.pieces import FLOATS, INTEGERS, Code, Group, Number, parts_of

LARGE_SIDE = 96  # so that work on a matrix is deferred and fused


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

    def index(self, scope):
        if self.chance(0.3) or scope.indices == 2:
            return self.random.randrange(-self.side, self.side)
        limit = self.side + 1 if self.chance(2 * self.risk) else self.side
        return Code("{} % {}", self.value(self.index_type(), scope.inner(indices=scope.indices + 1), 0), limit, simpler="0")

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
