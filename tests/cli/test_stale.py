"""The warning that a function has an old value of a name: it is given just when some path leads there."""
from support import TslTest

# In each, `n = 0` and the call of `f` are in the wrong order in the text, or share a loop.
SOUND = [
    "while c { f() = n; if c { n = 0; break }; print(f()) }",
    "while c { f() = n; if c { n = 0; continue }; print(f()) }",
    "f() = n; while c { if c { n = 0; break }; print(f()) }",
    "f() = n; for _ in [1] { print(f()); n = 0; break }",
    "f() = n; while c { print(f()); if c { n = 0; if c { break } else { break } } }",
    "f() = n; if c { n = 0 } else { print(f()) }",
    "f = () => n; if c { n = 0 } else if f() > 0 { print(f()) }",
    "f() = n; if c { n = 0; exit(n) }; f()",
    "f() = n; if c { n = 0; error(to_text(n)) }; f()",
    "f() = n; while c { print(f()); n = 0; f() = n }",
    "while c { g() = f(); f() = n; if c { n = 0 } else { print(f(), g()) } }",
    "f() = n; if c { n = 0 } else { print(map([1], _ => f())) }",
    "h(k) = { f() = k; if c { k = 0; k } else { f() } }",
]

STALE = [
    "f() = n; while c { if c { n = 0; break } }; f()",
    "f() = n; while c { if c { n = 0; continue }; print(f()) }",
    "f() = n; while c { print(f()); if c { n = 0; continue }; break }",
    "f() = n; while c { while c { print(f()); n = 0; break } }",
    "f() = n; while c { if c { n = 0 } else { print(f()) } }",
    "f() = n; while c { print(f()); if c { n = 1; break }; n = 0 }",
    "f() = n; while f() > 0 { n = 0 }",
    "f() = n; if c { n = 0 } else { n = 1; exit(n) }; f()",
    "f() = n; while c { if c { n = 0 } else { n = 1; break }; print(f()) }",
    "f() = n; n = 0; _ = c or error(\"no\"); f()",
    "f() = n; exit(x) = pure(x); n = 0; exit(1); f()",
    "f() = n; n = 0; g() = f()",
    "g() = f(); f() = n; n = 0; f()",
]


class StaleFunctions(TslTest):
    def messages(self, program):
        result = self.tsl("--check", "--set", "c=true", "-e", f"n = 5; {program}")
        self.assertEqual(result.status, 0, result.err)
        return result.err

    def test_no_path_leads_from_the_rebinding_to_the_call(self):
        for program in SOUND:
            with self.subTest(program):
                self.assertEqual(self.messages(program), "")

    def test_one_does(self):
        for program in STALE:
            with self.subTest(program):
                messages = self.messages(program)
                self.assertEqual(messages.count("`f` still uses the value that `n` had"), 1)
                self.assertIn(f"-e:1:{len('n = 5; ') + program.index('n = 0') + 1}\n", messages)
