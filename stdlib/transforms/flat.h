// A tree beside an array of its tensors, which is the form that the transforms of tensor/ take.
#ifndef STDLIB_TRANSFORMS_FLAT_H
#define STDLIB_TRANSFORMS_FLAT_H

#include "interpreter/values/tree.h"

// It owns both. A zeroed Flat may be freed, and so may one whose making failed.
typedef struct {
    Value tree;
    Tensor **tensors; // one for each leaf; NULL for a leaf that takes no part
    size_t count;
} Flat;

typedef enum {
    FLAT_ALL,        // every tensor
    FLAT_INEXACT,    // floats and complex numbers
    FLAT_PARAMETERS, // those, and weak integers as floats
} FlatKind;

// This and flat_init_like take a tree that is FAILED, and then fail too.
bool flat_init(Flat *flat, Value tree, FlatKind kind);

// The leaves of `tree` at the places of those of `like`, whose shapes they must have. None gives NULL. `what` names the
// tree in an error.
bool flat_init_like(Flat *flat, const Flat *like, Value tree, const char *what);

// The tree of `like`, with room for other tensors.
bool flat_init_empty(Flat *flat, const Flat *like);

void flat_free(Flat *flat);

// The tree with its tensors put in. A leaf without one stays as it is.
Value flat_tree(const Flat *flat);

// The tree of a gradient or a tangent of `of`: zeros where only `of` has a tensor, and none where neither has.
Value flat_derivative(const Flat *flat, const Flat *of);

// Drops the history that no open transform needs any more.
Value tree_forget(Value tree);

#endif
