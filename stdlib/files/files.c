// The library's functions for whole files and for standard input and output.
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "interpreter/library/arguments.h"
#include "interpreter/vm/vm.h"
#include "stdlib/files/checkpoint.h"
#include "stdlib/files/input.h"
#include "stdlib/files/output.h"
#include "stdlib/files/read.h"
#include "stdlib/text/text.h"
#include "stdlib/topics.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/replace.h"

static Value builtin_input(Invocation *call) {
    return input_read(call->vm);
}

static Value builtin_load(Invocation *call) {
    const char *path = arg_text(call, 0);
    if (!path)
        return FAILED;
    ReadOptions options = {0};
    Value keep;
    Value value = FAILED;
    if (read_options_of(call->args + 1, &options, &keep))
        value = read_path(vm_console(call->vm), path, &options);
    value_release(keep);
    return value;
}

static Value builtin_save(Invocation *call) {
    const char *path = arg_text(call, 0);
    if (!path)
        return FAILED;
    SaveOptions options = {0};
    if (!arg_is_none(call, 2)) {
        options.format = arg_text(call, 2);
        if (!options.format)
            return FAILED;
    }
    if (!arg_bool(call, 3, &options.raw) || !read_gap_of(call->args[4], &options.gap))
        return FAILED;
    return value_none_if(output_save(call->vm, path, &options, call->args[1]));
}

static Value builtin_emit(Invocation *call) {
    return value_none_if(output_write(call->vm, call->args[0]));
}

static Value restore(Vm *vm, const char *path, Value target, const String *name) {
    Value tensors = read_named_tensors(vm_console(vm), path);
    if (value_failed(tensors))
        return FAILED;
    bool ok = checkpoint_restore(tensors, target, name);
    if (!ok && ts_error_status() == TS_INVALID)
        ts_error_prefix("%s: ", TS_ESCAPE(path, strlen(path)));
    value_release(tensors);
    return value_none_if(ok);
}

static Value builtin_restore(Invocation *call) {
    const char *path = arg_text(call, 0);
    if (!path)
        return FAILED;
    return restore(call->vm, path, call->args[1], NULL);
}

static Value builtin_restore_from_name(Invocation *call) {
    const char *path = arg_text(call, 0);
    String *given;
    if (!path || !arg_string(call, 1, &given) || !arg_ref(call, 2))
        return FAILED;
    // An empty argument may be NULL, which would mean that there is no name.
    String *name = ts_string_new(ts_string_bytes(given), ts_string_length(given));
    if (!name)
        return FAILED;
    Value result = restore(call->vm, path, call->args[2], name);
    ts_string_release(name);
    return result;
}

static Value builtin_read_text(Invocation *call) {
    const char *path = arg_text(call, 0);
    Encoding encoding = {0};
    if (!path || !read_encoding_of(call->args[1], &encoding))
        return FAILED;
    return read_path_as_text(vm_console(call->vm), path, &encoding);
}

static Value builtin_write_text(Invocation *call) {
    const char *path = arg_text(call, 0);
    String *text;
    bool append;
    if (!path || !arg_string(call, 1, &text) || !arg_bool(call, 2, &append))
        return FAILED;
    bool written = ts_write_in_place(path, vm_output(call->vm), append, ts_string_bytes(text), ts_string_length(text));
    return value_none_if(written);
}

static int compare_paths(const void *a, const void *b) {
    return ts_string_compare(*(String *const *)a, *(String *const *)b);
}

static Tensor *sorted_paths(const glob_t *found) {
    Tensor *paths = text_vector((const char *const *)found->gl_pathv, found->gl_pathc);
    if (paths)
        qsort(paths->data, found->gl_pathc, sizeof(String *), compare_paths);
    return paths;
}

static Value builtin_glob(Invocation *call) {
    const char *pattern = arg_text(call, 0);
    if (!pattern)
        return FAILED;
    glob_t found = {0};
    Tensor *paths = NULL;
    // glob would sort as the locale says.
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
        ts_error_set(TS_NO_MEMORY, "out of memory");
    else
        paths = sorted_paths(&found);
    globfree(&found);
    return value_tensor(paths);
}

static Value builtin_exists(Invocation *call) {
    const char *path = arg_text(call, 0);
    if (!path)
        return FAILED;
    struct stat status;
    return value_bool(stat(path, &status) == 0);
}

static const LibraryRow rows[] = {
    {.signature = "input",
     .function = builtin_input,
     .doc = "Standard input as a value, read as `load` reads a file, when it is first used. With `-e`, it is the "
            "files on the command line, with their rows joined; or only the first, if the program uses `args` or "
            "`options`. Empty input is an empty f64 vector.",
     .example = "shape(input)",
     .result = "[0]"},
    {.signature = "load(path, " READ_PARAMETERS ")",
     .effect = EFFECT_ACTION,
     .function = builtin_load,
     .doc = "Reads a file, whose format is detected from its content, through gzip, zstd, xz and bzip2. npy, IDX and "
            "PNG give a tensor; "
            "safetensors and npz a record, or the tree that `save` wrote, whose data is read on first use; Parquet a "
            "table, whose columns are too; JSON its "
            "value; and delimited text or an xlsx `sheet` a table, a vector, a matrix or a tuple of columns. `format` "
            "is one of \"text\", "
            "\"csv\", \"tsv\", \"json\", \"jsonl\", \"lines\" (a vector of lines), \"xlsx\", \"npy\", \"npz\", "
            "\"parquet\", \"safetensors\", \"idx\" and \"png\". The others "
            "override what is detected in delimited text: whether there is a `header`, the `delimiter`, the `decimal` "
            "mark (\".\" or \",\"), how many lines to `skip`, whether to honour a `quote` and `#` `comments`, and "
            "which columns stay "
            "`text`, by name or by number from 1; in JSON, `text` takes keys. `na` is one more spelling of a gap. For "
            "any text, `encoding` takes a name "
            "that `iconv -l` lists. Without "
            "it a byte-order mark decides, and text that is not UTF-8 is read as Windows-1252, with a warning.",
     .example = "write_text(\"t.csv\", \"name;x\\nAnn;1,5\\nBo;2\\n\"); load(\"t.csv\")!",
     .result = "{name: [\"Ann\", \"Bo\"], x: [1.5, 2.0]}"},
    {.signature = "save(path, tree, format=none, raw=false, na=none)",
     .effect = EFFECT_ACTION,
     .function = builtin_save,
     .doc = "Writes a tree in the format of the path's extension: .safetensors, .ckpt (also safetensors), .npy, .npz, "
            ".parquet, .csv, .tsv, .json, .jsonl, .md or .png. With .gz, .zst, .xz or .bz2 after that, it is "
            "compressed. Leaves "
            "may be variables. Nested keys are joined with `.`, and a named variable "
            "is stored under its name. From safetensors and npz, `load` gives back the same tree. The file is replaced "
            "atomically. In CSV, text that a spreadsheet would run as a formula gets a leading `'`, unless `raw`. `na` "
            "is what a gap is written as in CSV, TSV and Markdown.",
     .example = "save(\"m.safetensors\", {layers: ({w: [1, 2]},), step: 3}); load(\"m.safetensors\")!",
     .result = "{layers: ({w: [1, 2]},), step: 3}"},
    {.signature = "restore(path, target)",
     .effect = EFFECT_ACTION,
     .function = builtin_restore,
     .doc = "Sets a variable, or each variable of a tree, from a safetensors or npz file. A named variable is found "
            "under its name, and any other under its keys in the tree, joined with `.`. If anything is missing or does "
            "not fit, no variable changes.",
     .example = "save(\"m.ckpt\", {w: [1.0, 2.0]}); w <- zero_initialized_variable([2]); restore(\"m.ckpt\", {w,}); w!",
     .result = "[1.0, 2.0]"},
    {.signature = "restore_from_name(path, name, v)",
     .effect = EFFECT_ACTION,
     .function = builtin_restore_from_name,
     .doc = "Sets the variable `v` from what a safetensors or npz file holds under `name`. If that is missing or does "
            "not fit, the variable does not change.",
     .example = "save(\"m.ckpt\", {a: {b: 7.0}}); v <- variable([]); restore_from_name(\"m.ckpt\", \"a.b\", v); v!",
     .result = "7.0"},
    {.signature = "read_text(path, encoding=none)",
     .effect = EFFECT_ACTION,
     .function = builtin_read_text,
     .doc = "A file's bytes as one string, exactly as they are. With an `encoding`, such as \"latin1\" or \"utf-16\", "
            "they are converted from that to UTF-8, without any byte-order mark.",
     .example = "write_text(\"a.txt\", \"hello\\n\"); read_text(\"a.txt\")!",
     .result = "\"hello\\n\""},
    {.signature = "write_text(path, s, append=false)",
     .effect = EFFECT_ACTION,
     .function = builtin_write_text,
     .doc = "Writes a string's bytes to a file, in place of what it held or, with `append`, after that. It adds no "
            "line end. Unlike `save`, it writes to the file itself, as a shell's `>` and `>>` do, but if there is no "
            "room for the new text, the file keeps the old.",
     .example = "write_text(\"log\", \"a\"); write_text(\"log\", \"b\", append=true); read_text(\"log\")!",
     .result = "\"ab\""},
    {.signature = "glob(pattern)",
     .effect = EFFECT_ACTION,
     .function = builtin_glob,
     .doc = "The paths that match a shell pattern with `*`, `?` and `[...]`, as a str vector sorted by bytes. It is "
            "empty if none does.",
     .example = "write_text(\"b.csv\", \"\"); write_text(\"a.csv\", \"\"); glob(\"*.csv\")!",
     .result = "[\"a.csv\", \"b.csv\"]"},
    {.signature = "exists(path)",
     .effect = EFFECT_ACTION,
     .function = builtin_exists,
     .doc = "Whether there is a file or a folder at the path.",
     .example = "exists(\"model.ckpt\")!",
     .result = "false"},
    {.signature = "emit(x)",
     .effect = EFFECT_ACTION,
     .function = builtin_emit,
     .doc = "Writes a value to standard output as a program's result is written, in the format that `-o` chose.",
     .example = "emit(none)!",
     .result = "none"},
};

const LibraryTopic files_topic = LIBRARY_TOPIC("Variables, files and the world", rows);
