// Every reader on damaged input and without memory. Each must give a value or an error, and leak nothing.
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "interpreter/values/tree.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/stream.h"
#include "tests/unit/test.h"

enum { MUTATIONS = 400, FILE_BYTES = 4096 };

typedef enum {
    CSV,
    SEMICOLONS,
    UTF16,
    MARKED_UTF8,
    WINDOWS_JSON,
    JSON,
    JSON_LINES,
    IDX,
    NPY,
    NPY_STRINGS,
    PNG,
    SAFETENSORS,
    NPZ,
    GZIP,
    KINDS
} Kind;

static Value parse(const char *json) {
    return json_parse(NULL, "a tree", json, strlen(json));
}

static void write_checkpoint(Sink *file, FileFormat format) {
    Value tree = parse("{\"a\": [[1.5, 2]], \"b\": [{\"s\": [\"x\", \"y\"]}, null, true], \"n\": 3}");
    Bundle bundle = {0};
    ASSERT_OK(checkpoint_pack(tree, format, &bundle));
    if (format == TS_FORMAT_NPZ)
        ASSERT_OK(ts_write_npz(file, &bundle));
    else
        ASSERT_OK(ts_write_safetensors(file, &bundle));
    ts_bundle_free(&bundle);
    value_release(tree);
}

static void write_gzip(Sink *file, const char *text) {
    Bytef bytes[FILE_BYTES];
    z_stream stream = {
        .next_in = (Bytef *)text, .avail_in = (uInt)strlen(text), .next_out = bytes, .avail_out = sizeof bytes};
    ck_assert(deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    ck_assert(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    ts_sink_write(file, bytes, stream.total_out);
}

static Sink make_file(Kind kind) {
    static const char csv[] = "Title\n\nname,,name,ok,\n\"a,\"\"b\r\n\",1,'=x,true,\n#c,NA,\"1,234.5\",false,\r";
    static const char utf16[] = "\xff\xfex\0\t\0\x3d\xd8\0\xde\n\0001\0\t\0002\0", idx[] = "\0\0\x0b\1\0\0\0\2\1\2\3\4";
    Sink file = {0};
    Value strings = parse("[[\"a\", \"bc\"]]");
    Tensor *image = ts_new_zeroed(ts_strong(TS_U8), TS_SHAPE(2, 3, 3));
    switch (kind) {
    case CSV: ts_sink_text(&file, csv); break;
    case SEMICOLONS: ts_sink_text(&file, "sep=;\n1;1.234,5;0123\n# note\n9007199254740993;-2,5e3;\xe9\n"); break;
    case UTF16: ts_sink_write(&file, utf16, sizeof utf16 - 1); break;
    case MARKED_UTF8: ts_sink_text(&file, "\xef\xbb\xbfé,語\n\x9d,😀\n"); break;
    case WINDOWS_JSON: ts_sink_text(&file, "{\"é\": \"\x80\x81\"}\n{\"\xe9\": 1}"); break;
    case JSON:
        ts_sink_text(&file,
                     "{\"a\": [[1, null], [2e3, 4]], \"b\": [\"\\ud83d\\ude00\\n\", 1, {\"a\": []}, {\"a\": 2}]}");
        break;
    case JSON_LINES: ts_sink_text(&file, "{\"a\": 1, \"s\": \"x\"}\n{\"s\": \"y\", \"a\": null}\n{\"b\": true}"); break;
    case IDX: ts_sink_write(&file, idx, sizeof idx - 1); break;
    case NPY: ASSERT_OK(ts_write_npy(&file, image)); break;
    case NPY_STRINGS: ASSERT_OK(ts_write_npy(&file, strings.as.tensor)); break;
    case PNG: ASSERT_OK(ts_write_png(&file, image)); break;
    case SAFETENSORS: write_checkpoint(&file, TS_FORMAT_SAFETENSORS); break;
    case NPZ: write_checkpoint(&file, TS_FORMAT_NPZ); break;
    default: write_gzip(&file, csv);
    }
    ts_release(image);
    value_release(strings);
    return file;
}

static bool read_whole(const char *bytes, size_t length) {
    ReadOptions options = {0};
    Input *input = ts_input_of_memory(bytes, length, "sample");
    bool ready = input && read_prepare(&input, &options);
    Value value = ready ? read_prepared(input, &options) : FAILED;
    ts_input_close(input);
    bool ok = !value_failed(value) && tree_force(value);
    value_release(value);
    return ok;
}

static bool read_rows(const char *bytes, size_t length) {
    RowStream stream;
    Value row =
        value_none_if(row_stream_open(&stream, ts_input_of_memory(bytes, length, "sample"), &(ReadOptions){0}, false));
    while (!value_failed(row) && row.kind != VALUE_ABSENT)
        value_replace(&row, row_stream_next(&stream));
    row_stream_close(&stream);
    return !value_failed(row);
}

static bool (*const readers[])(const char *, size_t) = {read_whole, read_rows};

TEST(a_binary_file_that_is_cut_short_is_an_error) {
    // Fewer bytes may not show the format.
    enum { MIN_BYTES = 9 };
    for (Kind kind = IDX; kind < KINDS; kind++) {
        Sink file = make_file(kind);
        ASSERT_OK(read_whole(file.data, file.length));
        for (size_t length = MIN_BYTES; length < file.length; length++)
            if (read_whole(file.data, length))
                ck_abort_msg("%zu bytes of kind %d were read", length, kind);
        ts_sink_free(&file);
    }
}
END_TEST

TEST(damaged_files_give_a_value_or_a_message) {
    static const char telling[] = "\"\r\n,; #[]{}\\09.-\xff";
    ts_memory_set_limit(1 << 26);
    for (Kind kind = 0; kind < KINDS; kind++) {
        Sink file = make_file(kind);
        for (int i = 0; i < MUTATIONS; i++) {
            size_t length = file.length - (size_t)(i % 4 ? 0 : test_below((int64_t)file.length));
            char *bytes = ts_alloc(length);
            memcpy(bytes, file.data, length);
            for (int64_t edits = test_below(4); edits >= 0; edits--)
                bytes[test_below((int64_t)length)] = i % 2 ? (char)test_random() : telling[test_below(sizeof telling)];
            for (int reader = 0; reader < 2; reader++) {
                ts_error_clear();
                if (!readers[reader](bytes, length) && ts_error_status() == TS_OK)
                    ck_abort_msg("mutation %d of kind %d failed with no message", i, kind);
            }
            ts_free(bytes);
        }
        ts_sink_free(&file);
    }
}
END_TEST

TEST(every_allocation_may_fail) {
    for (int i = 0; i < 2 * KINDS; i++) {
        Sink file = make_file((Kind)(i / 2));
        for (uint64_t n = 1;; n++) {
            uint64_t before = ts_allocations().calls;
            ts_error_clear();
            ts_memory_fail_at(n);
            bool ok = readers[i % 2](file.data, file.length);
            ts_memory_fail_at(0);
            if (!ok && ts_error_status() != TS_NO_MEMORY)
                ck_abort_msg("kind %d, allocation %d: %s", i / 2, (int)n, ts_error_message());
            if (ok && ts_allocations().calls - before < n)
                break;
        }
        ts_sink_free(&file);
    }
}
END_TEST
