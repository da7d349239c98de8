"""Random statements, which keep the type of every name."""

from programs.expressions import Expressions
from programs.pieces import Code, Group, Number, Scope, parts_of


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
        if self.chance(0.5):
            chosen = [(Code("{}{}", name, path), part) for name, type in chosen for path, part in [self.path_into(type, scope)]]
        pair = Group(tuple(type for _, type in chosen))
        return Code("{} = {}", Code(pair.template(), *(target for target, _ in chosen)), self.group(pair, scope, 1))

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
        if kind == 4 and self.chance(0.5):
            types = [self.number_type().at(self.pick(1, 1, 2)) for _ in range(2)]
            sources = [self.value(type, scope, 1) for type in types]
            return Code("zip({}, {})", *sources), Group(tuple(type.at(type.rank - 1) for type in types))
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
