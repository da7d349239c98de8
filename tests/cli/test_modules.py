"""Where `import` looks, and the comments that document a module."""
import shutil
import subprocess

from support import TIMEOUT, TSL, TslTest
from terminal import TerminalTest

SHAPES = """#!/usr/bin/env tsl
first = 1

# The area of a rectangle.
#
#   area(2, 3) is 6
area(w, h=w) = w * h

# Not about `around`, since a blank line follows.

around(w, h) = 2 * (w + h)
# Half a turn.
angle = 3.14; other = 2
# Twice its argument.
double(x) = 2 * x
twice = double
# Private.
_hidden = 1
alarm = 0
"""


class Search(TslTest):
    def found(self, name, path=None):
        self.write("app/main.tsl", f'import "{name}" as m\nm.place')
        result = self.tsl("app/main.tsl", env=None if path is None else {"TSL_PATH": path})
        return result.out.strip() if result.status == 0 else result.err

    def module(self, path):
        return self.write(path, f'place = "{path}"')

    def test_the_order(self):
        order = ["app/m", "app/m.tsl", "one/m", "one/m.tsl", "two/m", "two/m.tsl"]
        files = [self.module(path) for path in order]
        for path, file in zip(order, files):
            self.assertEqual(self.found("m", "missing:one/:two"), path)
            file.unlink()
        self.assertIn('cannot import "m": No such file or directory', self.found("m", "one:two"))
        self.assertIn("hint: a module is looked for beside this file, in the folders of TSL_PATH", self.found("m"))

    def test_a_folder_of_that_name_is_passed_over(self):
        self.module("app/models/small.tsl")
        self.assertIn('cannot import "app/models": it is not a regular file', self.found("models"))
        self.module("app/models.tsl")
        self.assertEqual(self.found("models"), "app/models.tsl")
        self.assertEqual(self.found("models/small"), "app/models/small.tsl")

    def test_an_empty_entry_is_not_the_current_folder(self):
        self.module("m.tsl")
        self.assertIn("cannot import", self.found("m", "::"))
        self.assertEqual(self.found("m", ":."), "m.tsl")

    def test_an_absolute_name_is_not_searched_for(self):
        self.assertEqual(self.found(self.module("far/m.tsl").with_suffix("")), "far/m.tsl")
        self.assertIn("cannot import", self.found("/m", "far"))

    def test_a_name_that_is_too_long(self):
        self.assertIn("cannot import", self.found("a/" * 3000))

    def test_a_module_imports_from_its_own_folder_first(self):
        self.module("app/inner.tsl")
        self.module("lib/inner.tsl")
        self.write("lib/outer.tsl", 'import "inner" as inner\nplace = inner.place')
        self.assertEqual(self.found("outer", "lib"), "lib/inner.tsl")

    def test_two_spellings_are_one_module(self):
        self.write("m.tsl", "f(x) = x")
        self.assertIs(self.value('import "m" as a; import "m.tsl" as b; a.f == b.f'), True)

    def test_the_modules_of_tsl_come_last(self):
        self.module("bin/modules/models/m.tsl")
        self.module("lib/models/m.tsl")
        command = [shutil.copy(TSL, self.folder / "bin"), "-e", 'import "models/m" as m; m.place']
        for path, place in [("", "bin/modules/models/m.tsl"), ("lib", "lib/models/m.tsl")]:
            done = subprocess.run(command, cwd=self.folder, env=self.environment({"TSL_PATH": path}), text=True,
                                  capture_output=True, stdin=subprocess.DEVNULL, timeout=TIMEOUT)
            self.assertEqual(done.stdout.strip(), place, done.stderr)


class Documentation(TerminalTest):
    def with_shapes(self, text=SHAPES, **options):
        self.write("shapes.tsl", text)
        repl = self.repl(**options)
        self.assertEqual(repl.enter('import "shapes" as m'), "")
        return repl

    def test_help_on_a_name(self):
        for text in (SHAPES, SHAPES.replace("\n", "\r\n")):
            repl = self.with_shapes(text)
            for name, answer in [
                    ("area", "m.area(w, h=w)\n\n  The area of a rectangle.\n\n    area(2, 3) is 6\n"),
                    ("around", "m.around(w, h)\n"),
                    ("twice", "m.twice(x)\n\n  Twice its argument.\n"),
                    ("angle", "`m.angle` is bound here: tensor f64, weak\n\n  Half a turn.\n"),
                    ("other", "`m.other` is bound here: tensor i64, weak\n"),
                    ("first", "`m.first` is bound here: tensor i64, weak\n")]:
                self.assertEqual(repl.enter(f":help m.{name}"), answer)
        self.assertIn("error", repl.enter(":help m._hidden"))

    def test_help_on_a_module_lists_its_names(self):
        listing = self.with_shapes().enter(":help m")
        self.assertIn("\n  area    The area of a rectangle.\n  around\n  angle   Half a turn.\n", listing)
        self.assertNotIn("_hidden", listing)

    def test_a_loaded_script_is_documented_too(self):
        self.write("own.tsl", "# Rings \x1b[2J the bell.\nring = (times, (a, b)) => times\n")
        repl = self.repl()
        repl.enter(":load own.tsl")
        self.assertRegex(repl.enter(":help ring"), r"^ring\(times, \(a, b\)\)\n\n  Rings \\\S+\[2J the bell.\n$")

    def test_completion_lists_what_each_name_is_for(self):
        repl = self.with_shapes(columns=30)
        repl.send("m.ar\t\t")
        repl.expect("\n  area    The area of a rect…\n  around\n")
        self.assertEqual(repl.enter("e\t(3)"), "9\n")
        repl.send("text.from_\t\t")
        repl.expect("from_bytes")
