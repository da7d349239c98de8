"""Random programs that `jit` must be able to compile: loops, branches, updates, errors and effects.

Every expression is made for a type that is known here, and every name keeps its type. A program is a tree of `Code`,
so that one which shows a fault can be cut down.
"""

from programs.pieces import Code, Group, Scope
from programs.statements import Statements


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
