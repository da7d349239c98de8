"""The REPL, through a pseudo-terminal."""
import termios
import time
from pathlib import Path

from terminal import MORE, PROMPT, TerminalTest

CTRL_C, CTRL_D, CTRL_R, UP = "\x03", "\x04", "\x12", "\x1b[A"
SCRIPT = """\
# Definitions that need each other, and lines that continue a finished one.
even(n) = if n == 0 { true } else { odd(n - 1) }
odd(n) = if n == 0 { false } else { even(n - 1) }
total = range(5)

\t|> sum
if even(total) {
\ttotal = total * 100
}
else { total = 0 }
total + 1"""


def pasted(text):
    return "\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~"


class Entries(TerminalTest):
    def test_results_and_bindings(self):
        repl = self.repl()
        self.assertEqual(repl.enter("x = 20"), "")
        self.assertEqual(repl.enter("x + 1"), "21\n")
        self.assertEqual(repl.enter("print(_)"), "21\n")
        self.assertEqual(repl.enter("_ * 2"), "42\n")

    def test_unfinished_input_continues(self):
        repl = self.repl()
        for line in ["f(x) = {", "  y = [x,", "2] +", "1", "sum(y)"]:
            self.assertEqual(repl.enter(line, MORE), "")
        self.assertEqual(repl.enter("}"), "")
        self.assertEqual(repl.enter("f(10)"), "14\n")

    def test_errors_keep_bindings(self):
        repl = self.repl()
        repl.enter("x = [1, 2]")
        self.assertIn("softmax", repl.enter("x = sofmax(x)"))
        self.assertIn("error", repl.enter("x = x with [5] = 0"))
        self.assertIn("error", repl.enter("x = )"))
        self.assertEqual(repl.enter("x"), "[1, 2]  weak i64[2]\n")

    def test_a_pasted_script(self):
        for keys in [pasted(SCRIPT), SCRIPT.replace("\n", "\r")]:
            repl = self.repl()
            repl.send(keys + "\r")
            self.assertNotIn("error", repl.expect("\n1001\n"))

    def test_pasted_expressions_each_show_their_result(self):
        repl = self.repl()
        repl.send(pasted("1 + 1\n:type 1.5\n[2,\n3] @ [1, 1]\nerror('stop')\n6 * 7") + "\r")
        repl.expect("\n2\ntensor f64, weak\n5\n")
        self.assertNotIn("42", repl.expect(PROMPT))

    def test_an_unfinished_line_is_ended_before_a_prompt_a_result_or_a_message(self):
        repl = self.repl()
        self.assertEqual(repl.enter('print("a", end="")'), "a\n")
        self.assertEqual(repl.enter('eprint("a", end=""); print("", end="")'), "a\n")
        self.assertEqual(repl.enter('print("a", end=""); print("b")'), "ab\n")
        self.assertEqual(repl.enter('print("a", end=""); 1'), "a\n1\n")
        self.assertRegex(repl.enter('print("a", end=""); error("stop")'), r"\Aa\nerror: ")
        self.assertRegex(repl.enter('print("a", end=""); for _ in progress([1]) { }'), r"\Aa\n─")

    def test_a_name_for_an_action_does_not_pass_for_its_result(self):
        repl = self.repl()
        repl.enter("x = pure(1); y <- x")
        self.assertEqual(repl.enter("x"), "1\nnote: `x` is an action, and this entry ran it; to keep a result, bind it "
                                          "with `<-`\n")
        self.assertEqual(repl.enter("x!") + repl.enter("y"), "1\n1\n")

    def test_a_function_that_captured_an_old_value_is_warned_of_once(self):
        repl = self.repl()
        for line in ["k = [1]; n = 1; d = f32", "f(x) = cast(x * k[0], d); g(x) = x + n", "h = x => f(x)", "n = 1; d = f32"]:
            self.assertEqual(repl.enter(line), "")
        self.assertEqual(repl.enter("f(2) + g(2)"), "5.0  f32\n")
        repl.enter("k = [5]")
        self.assertEqual(repl.enter("g(2)"), "3\n")
        repl.send(pasted("y = 2\nf(y) + f(0)") + "\r")
        self.assertEqual(repl.expect("2.0  f32\n").partition("warning: ")[2],
                         "`f` still uses the value that `k` had when it was defined\n --> <repl>:2:1\n  |\n"
                         "2 | f(y) + f(0)\n  | ^\n"
                         "hint: a function captures values; pass `k` as an argument, or define the function again\n")
        repl.expect(PROMPT)
        self.assertEqual(repl.enter("f(2)"), "2.0  f32\n")
        self.assertEqual(repl.enter("f(x) = x * k[0]; f(2)"), "10\n")
        self.assertIn("`h` still uses the value that `f` had", repl.enter("h(1)"))
        repl.enter("h = x => h(x) + 1")
        self.assertEqual(repl.enter("h(1)"), "2.0  f32\n")

    def test_exit_and_quit_can_be_names(self):
        repl = self.repl()
        repl.enter("quit = 4")
        self.assertEqual(repl.enter("quit"), "4\n")

    def test_text_that_is_not_ascii_can_be_edited_in_any_locale(self):
        repl = self.repl(env={"LC_ALL": "C"})
        repl.enter("θφ\x7f = 3")
        self.assertEqual(repl.enter("θ + 1"), "4\n")

    def test_after_a_program(self):
        self.write("a.tsl", "x = 5\nerror('stop')")
        self.assertEqual(self.repl("-i", "a.tsl").enter("x"), "5\n")

    def test_from_a_pipe(self):
        result = self.tsl("-i", "-e", "x = 2", stdin="y = [x,\n\t3]\nnope\nsum(y)")
        self.assertEqual((result.status, result.out), (0, "5\n"))
        self.assertIn("nope", result.err)

    def test_a_dumb_terminal_gets_no_control_sequences(self):
        repl = self.repl(env={"TERM": "dumb"})
        self.assertIn("0/2", repl.enter('for i in progress(dataset.range(2)) { print("round") }; nope = 1'))
        self.assertIn("error", repl.enter("plot.line([1, 2]); [1.5][3]"))
        self.assertNotIn(b"\x1b", repl.raw)
        self.assertIn(b"\r" + b" " * 79 + b"\rround", repl.raw)

    def test_entries_are_not_kept(self):
        entries = "x = 0\n" + 'x = x + 1; r = {k: f"{x}"}\n[1][5]\n' * 2000 + "(x, r.k)"
        self.assertEqual(self.output("--max-memory", "500K", "-o", "json", "-i", stdin=entries), '[2000,"2000"]\n')

    def test_what_an_entry_made_outlives_it(self):
        self.write("m.tsl", "twice(x) = 2 * x")
        entries = ['r = {s: "text", v: [1.5]}', "1", 'import "m.tsl" as m', "2", "f(x) = m.twice(x)[3]", "3",
                   "d = dist.normal(0, 1)", "(r, f(range(4)), entropy(d) > 0)", "f([1])"]
        result = self.tsl("-o", "json", "-i", stdin="\n".join(entries))
        self.assertEqual(result.out, '1\n2\n3\n[{"s":"text","v":[1.5]},6,true]\n')
        self.assertIn("f(x) = m.twice(x)[3]", result.err)


class Keys(TerminalTest):
    def test_ways_to_leave(self):
        for keys, status in [(CTRL_D, 0), (":quit\r", 0), (":q\r", 0), ("exit(7)\r", 7), ("exit\r", 0),
                             ("quit() \r", 0)]:
            repl = self.repl()
            repl.send(keys)
            self.assertEqual(repl.finish(), status)
            self.assertTrue(termios.tcgetattr(repl.master)[3] & termios.ECHO)

    def test_ctrl_d_ends_an_unfinished_entry(self):
        repl = self.repl()
        repl.enter("[1,", MORE)
        repl.send(CTRL_D)
        self.assertIn("error", repl.expect(PROMPT))
        self.assertEqual(repl.enter("2"), "2\n")

    def test_ctrl_c_drops_the_entry(self):
        repl = self.repl()
        repl.enter("x = 1")
        repl.enter("x = [", MORE)
        for typed, echo in [("2]", "]"), ("", None), (CTRL_R + "zz", "z")]:
            if typed:
                repl.send(typed)
                repl.expect(echo)
            repl.send(CTRL_C)
            repl.expect("\n" + PROMPT)
        self.assertEqual(repl.enter("x"), "1\n")
        repl.send(CTRL_D)
        self.assertEqual(repl.finish(), 0)

    def test_ctrl_c_stops_a_computation(self):
        endless = ["while true { x = x with [0] = 1 }", "sum(sin(broadcast_to(0.5, [1000000, 1000000])))",
                   "count(dataset.generate(pure(1)))", "max_pool2d(ones([3000, 3000]), 1500, stride=1)"]
        repl = self.repl()
        repl.enter("x = [1, 2]")
        for program in endless:
            repl.send(f'print("go" + "ing"); {program}\r')
            repl.expect("going")
            repl.send(CTRL_C)
            self.assertIn("interrupted", repl.expect(PROMPT))
            self.assertEqual(repl.enter("sum(x)"), "3\n")

    def test_a_hot_loop_that_is_stopped_leaves_its_names_whole(self):
        repl = self.repl("--dump", "plan")
        repl.enter("x = zeros([10], i64); n = 0")
        repl.send("while true { x += 1; n += 1 }\r")
        repl.expect("plan for the hot loop")
        repl.send(CTRL_C)
        self.assertIn("interrupted", repl.expect(PROMPT))
        self.assertEqual(repl.enter("n > 0 and all(x == n)"), "true\n")
        failed = repl.enter("for i in range(1_000_000) { x[i // 10_000] = i; n = i }")
        self.assertIn("plan for the hot loop", failed)
        self.assertIn("index 10 is out of range", failed)
        self.assertEqual(repl.enter("(n, x[-1])"), "(99999, 99999)\n")

    def test_an_idle_repl_sleeps(self):
        repl = self.repl("--threads", 2)
        repl.enter("sum(exp(ones([2000, 2000])) @ ones([2000, 50]))")

        def activity():
            tasks = Path(f"/proc/{repl.process.pid}/task").iterdir()
            return [(task / "stat").read_text().split()[2:3] + (task / "status").read_text().splitlines()[-2:]
                    for task in tasks]

        # The workers poll for a moment before they sleep.
        for _ in range(20):
            before = activity()
            time.sleep(0.3)
            if activity() == before and all(task[0] == "S" for task in before):
                return
        self.fail(f"still awake: {before}")


class Completion(TerminalTest):
    def test_names_fields_and_arguments(self):
        repl = self.repl()
        repl.enter("model = {weights: {hidden: 7}, bias: 1}; scale(x, factor=2) = x * factor")
        for keys, result in [("model.wei\t.h\t", "7"), ("logsume\t([0.0])", "0.0"), ("text.upp\t('a')", '"A"'),
                             ("sum([1], keepd\ttrue)", "[1]  weak i64[1]"), ("scal\te(3, fa\t5)", "15"),
                             (":va\t", None), ("tex\tlength('ab')", "2")]:
            answer = repl.enter(keys)
            self.assertNotIn("error", answer, keys)
            if result:
                self.assertEqual(answer, result + "\n", keys)

    def test_keys_in_strings_and_names_in_holes(self):
        repl = self.repl()
        repl.enter(r'model = {all: {"h.0.bias": 3, "h.1 é": 4, "h.1\x1b[m": 5}}')
        for keys, result in [('model.all["h.0\t', "3"), ("model.all['h.1\t", "4"),
                             ('f"{{ {logsume\t([0.0])} {mode\t.all["h.0\t}"', '"{ 0.0 3"')]:
            self.assertEqual(repl.enter(keys), result + "\n", keys)

    def test_a_second_tab_lists_the_choices(self):
        repl = self.repl()
        repl.send("text.from_\t\t")
        repl.expect("from_bytes")
        repl.expect("from_codepoints")

    def test_a_binding_of_tab_is_respected(self):
        repl = self.repl(env={"INPUTRC": str(self.write("keys", '$if tsl\nTAB: "40 + 2"\n$endif\n'))})
        self.assertEqual(repl.enter("\t"), "42\n")
        repl = self.repl(env={"INPUTRC": str(self.write("vi", "set editing-mode vi\n"))})
        self.assertEqual(repl.enter("\tlogsume\t([0.0])"), "0.0\n")

    def test_paths(self):
        self.write("data/long name.txt", "4\n5\n")
        self.write("script.tsl", "loaded = 3")
        repl = self.repl()
        self.assertEqual(repl.enter('sum(load("da\tlo\t")!)'), "9\n")
        self.assertEqual(repl.enter('sum(load("~/da\tlo\t")!)'), "9\n")
        self.assertEqual(repl.enter(":load ~/script.tsl"), "")
        repl.enter("loaded = 0")
        repl.enter(":load scr\t")
        self.assertEqual(repl.enter("loaded"), "3\n")


class History(TerminalTest):
    def test_an_entry_of_several_lines_comes_back_whole_in_the_next_run(self):
        first = self.repl()
        first.enter('text.length("\\n") + (', MORE)
        self.assertEqual(first.enter("40)"), "41\n")
        first.send(CTRL_D)
        first.finish()
        second = self.repl()
        second.send(UP + "\r")
        second.expect("\n41\n")
        self.assertEqual((self.folder / ".local/state/tsl/history").stat().st_mode & 0o077, 0)

    def test_a_long_file_is_cut_back(self):
        path = self.write("past", "".join(f"{i}\n" for i in range(5000)))
        self.assertEqual(self.repl(env={"TSL_HISTORY": "past"}).enter(UP + UP), "4998\n")
        self.assertEqual(path.read_text().split(), [str(i) for i in [*range(3000, 5000), 4998]])

    def test_only_an_absolute_state_folder_counts(self):
        self.repl(env={"XDG_STATE_HOME": "relative"}).enter("1")
        self.repl(env={"XDG_STATE_HOME": str(self.folder / "state")}).enter("2")
        found = {str(path.relative_to(self.folder)): path.read_text() for path in self.folder.rglob("history")}
        self.assertEqual(found, {".local/state/tsl/history": "1\n", "state/tsl/history": "2\n"})

    def test_it_can_be_turned_off(self):
        self.repl(env={"TSL_HISTORY": ""}).enter("1")
        self.assertEqual(list(self.folder.iterdir()), [])


class Commands(TerminalTest):
    def test_type(self):
        repl = self.repl()
        for expression, answer in [("zeros([2, 3])", "tensor f32[2, 3]"), ("[1]", "tensor i64[1], weak"),
                                   ("{w: ones([2]), n: (1, 'a')}", "record {w: f32[2], n: (i64, str)}"),
                                   ("(x, y) => x", "function (x, y)"), ("exp", "function exp(x), pure")]:
            self.assertEqual(repl.enter(f":type {expression}"), answer + "\n")
        self.assertRegex(repl.enter(":type print('not run')"), r"\ABuild, an action[^\n]*\n\Z")

    def test_time(self):
        self.assertRegex(self.repl().enter(":time sum(range(10))"), r"\A45\ntime: [0-9.]+ m?s\n\Z")

    def test_vars_load_and_reset(self):
        self.write("a b.tsl", "w = ones([3])\nsum(w)")
        repl = self.repl("--arg", "kept=yes")
        self.assertEqual(repl.enter(':load "a b.tsl"'), "3.0  f32\n")
        self.assertRegex(repl.enter(":vars"), r"\nw +tensor f32\[3\]\n")
        repl.enter(":reset")
        self.assertIn("unknown name", repl.enter("w"))
        self.assertEqual(repl.enter("kept"), '"yes"\n')

    def test_help(self):
        repl = self.repl()
        self.assertIn(":reset", repl.enter(":help"))
        self.assertIn("softmax(x, axis=-1)", repl.enter(":help softmax"))

    def test_mistakes(self):
        repl = self.repl()
        for line, message in [(":hlep", "did you mean `:help`"), (":t 1", "`:type` or `:time`"),
                              (":load", "needs an argument"), (":vars x", "takes no argument"),
                              (":load nope.tsl", "cannot read nope.tsl"), (":help sofmax", "`softmax`"),
                              (":help concatenate", "hint: in tsl, write `concat`\n"),
                              (":help elif", "hint: write `else if`\n")]:
            self.assertIn(message, repl.enter(line))
