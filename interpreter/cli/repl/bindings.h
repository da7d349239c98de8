// The user's own names, for help and completion: their values, and the comments that document them.
#ifndef INTERPRETER_CLI_REPL_BINDINGS_H
#define INTERPRETER_CLI_REPL_BINDINGS_H

#include "interpreter/display/terminal.h"
#include "interpreter/values/value.h"

// The value of names joined by dots that start with one of the user's, or ABSENT.
Value bindings_find(Vm *vm, const char *start, const char *end);

// Writes what is known of a value without reading its data or running it.
void bindings_write_type(Sink *out, Value value);

// Explains such a name: a function with its parameters and documentation, a module with its public names, and anything
// else with its type. It gives false if nothing is bound to the name.
bool bindings_explain(Sink *out, Vm *vm, const char *name, const Terminal *terminal);

// Whether it is a module that documents any of its names.
bool bindings_has_documentation(const Vm *vm, Value module);

// Writes a line for each name of a module that starts with `prefix`, with the start of its documentation.
void bindings_list_module(Sink *out, const Vm *vm, Value module, const char *prefix, const Terminal *terminal);

#endif
