"""The aligned output of commands, and R's tables. tests/unit/tensor/formats/aligned.c tests each rule."""
import json

import support

DF = """\
Filesystem      Size  Used Avail Use% Mounted on
/dev/sda1        50G   21G   27G  44% /
map auto_home     0     0     0     - /mnt/my disk
"""
PS = """\
USER         PID %CPU %MEM    VSZ   RSS TTY      STAT START   TIME COMMAND
root           1  0.0  0.1 167744 12000 ?        Ss   Dec30   0:07 /sbin/init splash
root           2  0.0  0.0      0     0 ?        S     2025   0:00 [kthreadd]
ann        31337 12.5  3.0 34567890 1234567 pts/0 Sl+ 09:17 101:02 sh -c "echo a,b;  sleep 1
"""
FREE = """\
               total        used        free      shared  buff/cache   available
Mem:            7937        1200        5000          12        1737        6400
Swap:           2047           0        2047
"""
DOCKER = """\
CONTAINER ID   COMMAND                  CREATED       STATUS                   PORTS                NAMES
4c01db0b339c   "nginx -g 'daemon of…"   2 hours ago   Up 2 hours               80/tcp, 443/tcp      web
d7886598dbe2   "sh"                     3 days ago    Exited (0) 2 days ago                         job
"""
KUBECTL = """\
NAME    READY   STATUS    RESTARTS      AGE   NOMINATED NODE
web-1   1/1     Running   0             2d    <none>
web-2   0/1     Error     3 (5m ago)    17h   <none>
"""


class AlignedTest(support.TslTest):
    def table(self, text, *options):
        """Reads the text whole and by rows, which must agree and give no warning."""
        self.write("t", text)
        result = self.tsl("-o", "json", *options, "-e", "emit(input); collect(rows)", "t")
        self.assertEqual((result.status, result.err), (0, ""))
        whole, by_rows = map(json.loads, result.out.splitlines())
        self.assertEqual(whole, by_rows)
        return whole

    def test_df(self):
        table = self.table(DF)
        self.assertEqual(list(table), ["Filesystem", "Size", "Used", "Avail", "Use%", "Mounted on"])
        self.assertEqual(table["Filesystem"], ["/dev/sda1", "map auto_home"])
        self.assertEqual(table["Mounted on"], ["/", "/mnt/my disk"])

    def test_df_that_is_squeezed_or_has_as_many_words_in_each_line(self):
        header = "Filesystem 1K-blocks Used Available Use% Mounted on\n"
        for mounts in (["/", "/a b c"], ["/media/My Disk"]):
            table = self.table(header + "".join(f"/dev/a 100 10 90 10% {mount}\n" for mount in mounts))
            self.assertEqual((table["Mounted on"], table["Used"]), (mounts, [10] * len(mounts)))

    def test_ps_with_values_that_are_too_wide(self):
        table = self.table(PS.replace("\n", "\r\n"))
        self.assertEqual(table["RSS"], [12000, 0, 1234567])
        self.assertEqual(table["COMMAND"], ["/sbin/init splash", "[kthreadd]", 'sh -c "echo a,b;  sleep 1'])

    def test_columns_that_are_aligned_to_the_right(self):
        self.assertEqual(self.table("  PID COMMAND\n    1 init splash\n31337 sh\n")["COMMAND"], ["init splash", "sh"])
        table = self.table("     x               at\n0  1.5 2024-01-01 10:00\n1  NaN              NaT\n")
        self.assertEqual(table, {"column_1": [0, 1], "x": [1.5, None], "at": ["2024-01-01 10:00", "NaT"]})

    def test_a_wide_value_after_the_sample(self):
        header, first, _, wide = PS.splitlines(keepends=True)
        rows = first + first.replace(" splash", "")
        self.assertEqual(self.table(header + rows * 3000 + wide)["VSZ"][-2:], [167744, 34567890])
        header, first, second = KUBECTL.splitlines(keepends=True)
        result = self.tsl("-e", "input", stdin=header + (first + second) * 600 + "a-much-longer-name 1/1\n")
        self.assert_fails(result, 1, 'line 1202 has "a-much-longer-name" across two columns')

    def test_free(self):
        for text in (FREE, "\n".join(" ".join(line.split()) for line in FREE.splitlines())):
            table = self.table(text)
            self.assertEqual(table["column_1"], ["Mem:", "Swap:"])
            self.assertEqual((table["free"], table["available"]), ([5000, 2047], [6400, None]))

    def test_cells_with_spaces_and_empty_ones(self):
        table = self.table(DOCKER)
        self.assertEqual(list(table), ["CONTAINER ID", "COMMAND", "CREATED", "STATUS", "PORTS", "NAMES"])
        self.assertEqual((table["PORTS"], table["NAMES"]), (["80/tcp, 443/tcp", ""], ["web", "job"]))
        table = self.table("# pods\n" + KUBECTL, "--na", "<none>")
        self.assertEqual((table["RESTARTS"], table["NOMINATED NODE"]), (["0", "3 (5m ago)"], [None, None]))

    def test_row_names_of_r(self):
        expected = {"column_1": ["Mazda RX4", "Valiant"], "mpg": [21, None], "make": ["a b", "c"]}
        for delimiter in " \t,":
            rows = ['"mpg"', '"make"'], ['"Mazda RX4"', "21", '"a b"'], ['"Valiant"', "NA", '"c"']
            self.assertEqual(self.table("".join(delimiter.join(row) + "\n" for row in rows)), expected)
        self.assertEqual(self.table('"a" "b"\n"p" "q" "r"\n'), {"column_1": ["p"], "a": ["q"], "b": ["r"]})
        self.assertEqual(self.table("           mpg cyl\nMazda RX4 21.0   6\nValiant   18.1   6\n")["mpg"], [21, 18.1])

    def test_row_names_that_may_be_below_a_title_get_a_warning(self):
        result = self.tsl("-e", "input.y", stdin="x y\na 1 2\nb 3 4\n")
        self.assertEqual(result.out, "2\n4\n")
        self.assertIn("if it is a title, use --skip 1", result.err)

    def test_other_text_is_read_as_before(self):
        log = ["INFO   started the server", "WARN   disk full", "INFO   done"]
        self.assertEqual(self.table("\n".join(log)), log)
        self.assertEqual(self.value("input", stdin="Monthly sales\nJan 1 2\nFeb 3 4\n"), [["Jan", "Feb"], [1, 3], [2, 4]])
        for ragged in ("a  b  c\n1  2  3\n4  5\n", "a  b\n1  2\n3  4 5\n", "a,b\n1,2\n3,4,5\n"):
            self.assert_fails(self.tsl("-e", "input", stdin=ragged), 1, "line 3 has")
