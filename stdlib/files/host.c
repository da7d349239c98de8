#include "stdlib/files/host.h"

#include <stdio.h>

#include "interpreter/display/status_line.h"
#include "tensor/core/utf8.h"

static void warn(const String *name, const char *message) {
    fprintf(stderr, "warning: %s: %s\n", TS_ESCAPE(name->bytes, name->length), message);
}

static void warn_between_redraws(const String *name, const char *message) {
    status_line_hide();
    warn(name, message);
}

static OptionPhrase text_column(size_t number, bool row_by_row) {
    OptionPhrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "--text %zu (text= in %s)", number, row_by_row ? "dataset.rows" : "load");
    return phrase;
}

// A message names the option of the command, and then the argument that does the same in a program.
// clang-format off
#define WORDING                                                                              \
    .encoding = "--encoding NAME (encoding= in load)",                                       \
    .header = "--header (header=true in load)",                                              \
    .no_quote = "--no-quote (quote=false in load)",                                          \
    .decimal_comma = "--decimal-comma (decimal=\",\" in load)",                              \
    .either_decimal = "--decimal-comma or --decimal-point (decimal=\",\" or \".\" in load)", \
    .delimiter_and_skip = "--delimiter and --skip",                                          \
    .text_column = text_column
// clang-format on

const ReaderHost main_thread_host = {.warn = warn_between_redraws, WORDING};
const ReaderHost read_ahead_host = {.warn = warn, WORDING};
