// Variables, the only mutable values.
#ifndef INTERPRETER_VALUES_REF_H
#define INTERPRETER_VALUES_REF_H

#include "interpreter/values/value.h"

struct Ref {
    Object object;
    Value value; // ABSENT until the first write; a builtin may overwrite a tensor in it that ts_is_unique
    Value name;  // a string, or none
    bool fixed;  // it keeps its structure, shapes and dtypes; `ref` makes one that holds anything
    DType dtype; // with `shape`, what an unwritten variable is to hold
    Shape shape;
    Ref *next, **link; // all Refs of a VM are listed, so that cycles through them can be cleared
};

// A variable that holds anything.
Value ref_new(Vm *vm, Value value);

// A variable for a tree, whose leaves are made strong.
Value ref_new_fixed(Vm *vm, Value tree, Value name);

// A variable for one tensor, which cannot be read before it is written.
Value ref_new_unwritten(Vm *vm, DType dtype, const Shape *shape, Value name);

// One that has the name and the limits of another, and is unwritten.
Value ref_new_like(Vm *vm, const Ref *like);

Value ref_read(const Ref *ref);

// A tree with each variable replaced by its value.
Value ref_read_tree(Value tree);

// What a write would store: the value computed, without history, and checked against and converted to a fixed
// variable's shapes and dtypes. To change several variables or none, prepare each value, then value_replace each
// `ref->value`.
Value ref_prepare(const Ref *ref, Value value);

// On failure the old value stays.
bool ref_write(Ref *ref, Value value);

// Empties every variable of a VM, which breaks any cycle.
void ref_clear_all(Vm *vm);

// For value_destroy: releases what the variable holds.
void ref_finish(Ref *ref);

#endif
