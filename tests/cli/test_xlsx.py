"""Reading xlsx workbooks, which are made here part by part."""
import gzip
import io
import json
import re
import zipfile

import support

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
DATE, CUSTOM_DATE, CLOCK, DURATION, DAYS = range(1, 6)
STYLES = """<styleSheet><numFmts><numFmt numFmtId="165" formatCode="0 &quot;days&quot;"/>
<numFmt numFmtId="164" formatCode="dd.mm.yyyy hh:mm"/></numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="21"/><xf numFmtId="46"/>
<xf numFmtId="165"/></cellXfs><dxfs><dxf><numFmt numFmtId="165" formatCode="yy"/></dxf></dxfs></styleSheet>"""


class Cell(str):
    """What follows `<c` in a cell's XML."""


def styled(number, style):
    return Cell(f' s="{style}"><v>{number}</v></c>')


def typed(kind, text):
    return Cell(f' t="{kind}"><v>{text}</v></c>')


def cell_xml(value):
    if isinstance(value, Cell):
        return value
    if isinstance(value, str):
        return f' t="inlineStr"><is><t xml:space="preserve">{value}</t></is></c>'
    return typed("b", int(value)) if isinstance(value, bool) else f"><v>{value}</v></c>"


def rows_xml(rows, top=1, left="A"):
    """None is a cell that is not stored."""
    return "".join(
        f'<row r="{number}">' + "".join(
            f'<c r="{chr(ord(left) + column)}{number}"{cell_xml(value)}'
            for column, value in enumerate(row) if value is not None) + "</row>"
        for number, row in enumerate(rows, top))


def relationships(targets):
    items = (f'<Relationship Id="r{number}" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/>'
             for number, (kind, target) in enumerate(targets))
    return f"<Relationships>{''.join(items)}</Relationships>"


def parts_of(sheets, strings="", properties="", hidden=()):
    """`sheets` is the XML of one sheet's rows, or has that by name; None stands for a chart."""
    sheets = sheets if isinstance(sheets, dict) else {"Sheet1": sheets}
    entries = "".join(f'<sheet name="{name}" state="{"hidden" if name in hidden else "visible"}" r:id="r{number}"/>'
                      for number, name in enumerate(sheets))
    targets = [("worksheet" if rows is not None else "chartsheet", f"sheets/{number}.xml")
               for number, rows in enumerate(sheets.values())]
    return {
        "_rels/.rels": relationships([("officeDocument", "xl/book.xml")]),
        "xl/book.xml": f'<workbook xmlns:r="{RELATIONSHIPS}">{properties}<sheets>{entries}</sheets></workbook>',
        "xl/_rels/book.xml.rels": relationships([*targets, ("sharedStrings", "text.xml"), ("styles", "looks.xml")]),
        "xl/text.xml": f'<sst count="4000000000" uniqueCount="4000000000">{strings}</sst>',
        "xl/looks.xml": STYLES,
        **{f"xl/sheets/{number}.xml": f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'
           for number, rows in enumerate(sheets.values())},
    }


def zipped(parts, method=zipfile.ZIP_STORED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as package:
        for path, text in parts.items():
            package.writestr(path, text)
    return archive.getvalue()


def workbook(rows, **options):
    return zipped(parts_of(rows_xml(rows) if isinstance(rows, list) else rows, **options))


SIMPLE = [["name", "x"], ["Ann", 1], ["Bo", 2]]
SIMPLE_VALUE = {"name": ["Ann", "Bo"], "x": [1, 2]}


class XlsxTest(support.TslTest):
    def table(self, content, *options, warning=None):
        """Reads a workbook whole and by rows, which must agree."""
        self.write("t", content)
        result = self.tsl("-o", "json", *options, "-e", "emit(input); collect(rows)", "t")
        self.assertEqual(result.status, 0, result.err)
        self.assertIn(warning, result.err) if warning else self.assertEqual(result.err, "")
        whole, by_rows = map(json.loads, result.out.splitlines())
        self.assertEqual(whole, by_rows)
        return whole

    def assert_refused(self, cases):
        """Each key is part of the message for its workbook."""
        for position, content in enumerate(cases.values()):
            self.write(f"f{position}", content)
        program = f'dataset.range({len(cases)}) |> map(i => attempt(() => load(f"f{{i}}"))) |> collect!'
        for mention, message in zip(cases, self.value(program, "--max-memory", "8M")["error"], strict=True):
            self.assertIn(mention, message)

    def test_cells_keep_their_types(self):
        content = workbook([
            ["zip", "n", "x", "ok", "mixed", " padded "],
            ["02134", 1, "NA", True, "0.10", " a\tb\n"],
            ["10001", -2, typed("e", "#DIV/0!"), False, Cell("><v>0.10000000000000001</v></c>"), "'=1"],
            ["7", 3.0, 1.5e-7, True, typed("e", "#N/A"), "  "],
            ["true", 4, "inf", False, False, "#1,5"],
        ])
        self.assertEqual(self.table(content), {
            "zip": ["02134", "10001", "7", "true"], "n": [1, -2, 3, 4], "x": [None, None, 1.5e-7, float("inf")],
            "ok": [True, False, True, False], "mixed": ["0.10", "0.1", "", "false"],
            "padded": [" a\tb\n", "'=1", "", "#1,5"]})
        self.assertEqual(self.value("(dtype(input.n), dtype(input.x))", stdin=gzip.compress(content)), ["i64", "f64"])

    def test_shared_strings_are_joined_from_their_runs(self):
        strings = """<si><t>word</t></si> <si/> <si><r><rPr><b/></rPr><t>a </t></r> <r><t>&amp;_x000D_b</t></r></si>
            <si><t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si>"""
        rows = [[typed("s", 0), "n"], *([typed("s", index), index] for index in (1, 2, 3))]
        self.assertEqual(self.table(workbook(rows, strings=strings))["word"], ["", "a &\rb", "東京"])

    def test_number_formats_make_dates_times_and_durations(self):
        rows = [
            ["day", "at", "clock", "took", "days", "iso", "mixed"],
            [styled(45350, DATE), styled(45352.3958333333, CUSTOM_DATE), styled(0.5, CLOCK), styled(1.5, DURATION),
             styled(3, DAYS), typed("d", "2024-03-01T09:30:00.5"), styled(45350, DATE)],
            [None, styled(45353, CUSTOM_DATE), styled(0.0000058, CLOCK), styled(0.001, DURATION), styled(4, DAYS),
             "n/a", 7],
        ]
        self.assertEqual(self.table(workbook(rows))["took"], [129600, 86.4])
        self.assertEqual(self.value("input", "t"), {
            "day": ["2024-02-28", None], "at": ["2024-03-01T09:30:00Z", "2024-03-02T00:00:00Z"],
            "clock": ["12:00:00", "00:00:00.501"], "took": [129600, 86.4], "days": [3, 4],
            "iso": ["2024-03-01T09:30:00.500000Z", None], "mixed": ["2024-02-28", "7"]})
        self.assertEqual(self.value("(dtype(input.day), dtype(input.iso))", "t"), ["datetime"] * 2)
        content = workbook([["day"], [styled(1, DATE)]], properties='<workbookPr date1904="true"/>')
        self.assertEqual(self.table(content), {"day": ["1904-01-02"]})

    def test_dates_may_be_names_and_need_none(self):
        dates = [styled(45350, DATE), styled(45351, DATE)]
        self.assertEqual(self.table(workbook([dates, [1, 2]])), {"2024-02-28": [1], "2024-02-29": [2]})
        self.assertEqual(self.table(workbook([[dates[0], 1], [dates[1], 2]])), [["2024-02-28", "2024-02-29"], [1, 2]])

    def test_formulas_have_their_stored_values(self):
        def formula(rest, kind="n"):
            return Cell(f' t="{kind}"><f>A1</f>{rest}</c>')

        rows = [["x", "s"], [formula("<v>3</v>"), formula("<v>a</v>", "str")], [4, formula("<v/>", "str")]]
        self.assertEqual(self.table(workbook(rows)), {"x": [3, 4], "s": ["a", ""]})
        content = workbook([["x"], [1], [formula("<v></v>")], [formula("")]])
        self.assertEqual(self.table(content, warning="formula in cell A3 has no stored value"), {"x": [1, None, None]})
        content = workbook([["x"], [formula("<v>0</v>")]], properties='<calcPr fullCalcOnLoad="1"/>')
        self.assertEqual(self.table(content, warning="may never have been run"), {"x": [0]})

    def test_a_table_is_found_below_titles_and_among_formatted_cells(self):
        empty = Cell(' s="1"/>')
        title = rows_xml([["Report", empty, empty], [], [None] * 6 + [styled(45350, DATE)]])
        rows = [[empty, *row, empty] for row in SIMPLE] + [[empty] * 4] * 3
        content = workbook(title + rows_xml(rows, top=5, left="B"))
        self.assertEqual(self.table(content, warning="lines 1 to 3 were skipped as titles"), SIMPLE_VALUE)
        self.assertEqual(self.table(content, "--skip", "4"), SIMPLE_VALUE)
        self.assertEqual(self.table(workbook(rows_xml([[1, 2], [], [3, None]], top=9, left="D"))), [[1, 2], [3, None]])

    def test_the_options_for_tables_apply(self):
        content = workbook([[2023, 2024], [1, "-"], [3, 4]])
        self.assertEqual(self.table(content, "--header", "--na", "-", "--text", "2023", "-d", ";", "--decimal-comma"),
                         {"2023": ["1", "3"], "2024": [None, 4]})

    def test_a_long_sheet_with_a_late_column(self):
        rows = [["n", "s"], *([number, "é" * 20] for number in range(6000)), [6000, "last", 1.5]]
        table = self.table(workbook(rows))
        self.assertEqual((table["n"], table["column_3"][-2:]), (list(range(6001)), [None, 1.5]))

    def test_other_ways_to_write_the_same_workbook(self):
        parts = parts_of(rows_xml(SIMPLE))
        sheet, related = "xl/sheets/0.xml", "xl/_rels/book.xml.rels"
        prefixed = re.sub("<(/?)", r"<\1x:", parts[sheet]).replace("xmlns=", "xmlns:x=")
        strict = "http://purl.oclc.org/ooxml/officeDocument/relationships"
        variants = [
            {**parts, sheet: re.sub(r' r="\w+"', "", parts[sheet])},
            {**parts, sheet: prefixed},
            {**parts, sheet: parts[sheet].replace("<row", "\n  <row").encode("utf-16")},
            {**parts, related: parts[related].replace('"sheets/', '"/xl/sheets/')},
            {**parts, related: parts[related].replace('"sheets/', '"../XL/sheets/')},
            {path: text.replace(RELATIONSHIPS, strict) for path, text in parts.items()},
            {path.replace("/", "\\"): text for path, text in parts.items() if path not in ("xl/text.xml", "xl/looks.xml")},
        ]
        paths = [self.write(f"f{position}", zipped(variant, zipfile.ZIP_DEFLATED))
                 for position, variant in enumerate(variants)]
        self.assertEqual(self.value("input", *paths), {name: cells * len(paths) for name, cells in SIMPLE_VALUE.items()})

    def test_the_first_visible_sheet_is_read_unless_one_is_named(self):
        sheets = {"Chart": None, "Secret": rows_xml([[1]]), "Data": rows_xml([[2]]), "1": rows_xml([[3]])}
        self.write("t", workbook(sheets, hidden=["Secret"]))
        program = '(load("t")!, load("t", sheet="secret")!, load("t", sheet=1)!, load("t", sheet=2)!, input)'
        self.assertEqual(self.value(program, "--sheet", "4", "t"), [[2], [1], [3], [1], [3]])
        self.assert_fails(self.tsl("--sheet", "Dta", "-e", "input", "t"), 1,
                          'no sheet "Dta"; the sheets are "Chart", "Secret" (hidden), "Data", "1"')
        self.assert_fails(self.tsl("--sheet", "Chart", "-e", "input", "t"), 1, "has no cells")
        result = self.tsl("-o", "json", "-e", "input", stdin=workbook({"Cover": "", "Data": ""}))
        self.assertEqual(result.out, "[]\n")
        self.assertIn('the sheet "Cover" is empty', result.err)

    def test_workbooks_are_joined_with_each_other_and_with_text(self):
        self.write("a", workbook([["x", "day"], [1, None]]))
        self.write("b", workbook([["day", "x"], [styled(45350, DATE), 2]]))
        self.write("c.csv", "x,day\n3,soon\n")
        self.assertEqual(self.value("input", "a", "b"), {"x": [1, 2], "day": [None, "2024-02-28"]})
        self.assertEqual(self.value("input.day", "a", "b", "c.csv"), ["", "2024-02-28", "soon"])

    def test_other_documents_say_what_to_do(self):
        def document(path):
            return zipped({"_rels/.rels": relationships([("officeDocument", path)]), path: "<document/>"})

        self.assert_refused({
            "(.xls) or one with a password": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(512),
            "(.xlsb)": document("xl/workbook.bin"),
            "has no sheets": document("word/document.xml"),
            ".ods": zipped({"mimetype": "application/vnd.oasis.opendocument.spreadsheet"}),
            "no xlsx workbook": zipped({"a.xml": "<a/>"}),
        })

    def test_damage_is_an_error_with_its_place(self):
        self.assert_refused({
            "cut short": workbook(SIMPLE)[:-30],
            "checksum": workbook(SIMPLE).replace(b"Ann", b"Amy"),
            'sheet "Sheet1": its XML is damaged': workbook("<row>"),
            "cell B1: it is stored as a number": workbook([[1, typed("n", "x")]]),
            "cell A1: it refers to the shared string": workbook([[typed("s", 0)]]),
            "unknown type": workbook([[typed("z", 0)]]),
            "row 1 comes after row 2": workbook(rows_xml([[1]], top=2) + rows_xml([[1]])),
            "past the 16384 columns": workbook('<row><c r="XFE1"/></row>'),
            "rows are 1 to 1048576": workbook('<row r="1048577"/>'),
            "no place in a sheet": workbook('<row><c r="AAAA1"/></row>'),
        })

    def test_bombs_stop_at_the_limits(self):
        def packed(*args, **options):
            return zipped(parts_of(*args, **options), zipfile.ZIP_DEFLATED)

        corner = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
        self.assert_refused({
            "unpacks to": packed(" " * 40_000_000),
            "DOCTYPE": zipped({**parts_of(""), "xl/text.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}),
            "nested more than": packed("<a>" * 300),
            "out of memory": packed(rows_xml([[1]] * 100) + corner),
            "limit of 8 MB": packed(rows_xml([[typed("s", 0)]] * 100), strings=f"<si><t>{'x' * 500_000}</t></si>"),
        })
        self.assert_fails(self.tsl("-e", "input", stdin=packed(f"<!--{' ' * 5_000_000}-->")), 1, "a tag or a comment")
        self.assertEqual(self.value("input", stdin=workbook(corner)), [1])
