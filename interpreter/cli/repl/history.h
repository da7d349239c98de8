// The REPL's history, kept across runs in $TSL_HISTORY, or else in tsl/history under $XDG_STATE_HOME or ~/.local/state.
//
// The REPL works without the file, so nothing here reports a failure.
#ifndef INTERPRETER_CLI_REPL_HISTORY_H
#define INTERPRETER_CLI_REPL_HISTORY_H

// Hands the saved entries to readline.
void history_file_load(void);

// Hands an entry to readline and appends it to the file at once, so that neither a crash nor a second REPL loses it.
void history_file_add(const char *entry);

void history_file_close(void);

#endif
