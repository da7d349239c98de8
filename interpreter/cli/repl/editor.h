// The line editor, readline. Only the REPL on a terminal loads it.
#ifndef INTERPRETER_CLI_REPL_EDITOR_H
#define INTERPRETER_CLI_REPL_EDITOR_H

#include <stdbool.h>
#include <stdio.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "tensor/core/system/shared_object.h"

// clang-format off
#define READLINE_SYMBOLS(X) \
    X(add_history) X(clear_history) X(history_base) X(history_get) X(history_length) X(history_list) \
    X(readline) X(rl_attempted_completion_function) X(rl_attempted_completion_over) \
    X(rl_basic_quote_characters) X(rl_bind_key) X(rl_change_environment) X(rl_check_signals) X(rl_complete) \
    X(rl_completion_matches) X(rl_completion_suppress_append) X(rl_completion_word_break_hook) \
    X(rl_function_of_keyseq) X(rl_getc_function) X(rl_initialize) X(rl_input_available_hook) X(rl_insert_text) \
    X(rl_last_func) X(rl_line_buffer) X(rl_outstream) X(rl_pending_signal) X(rl_point) X(rl_readline_name) \
    X(rl_completion_display_matches_hook) X(rl_forced_update_display) \
    X(rl_variable_bind) X(stifle_history) X(using_history)
// clang-format on

typedef TS_SYMBOL_TABLE(READLINE_SYMBOLS) Editor;

// Valid once editor_load has succeeded.
extern Editor editor;

bool editor_load(void);

#endif
