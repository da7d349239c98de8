// The attributes of the primitives that scan, sort and search.
//
// Every dtype has one total order: NaN comes after every number and equals itself, the two zeros are equal, complex
// numbers go by their real part first, and strings by their bytes.
#ifndef TENSOR_BACKEND_PRIMITIVES_REDUCE_H
#define TENSOR_BACKEND_PRIMITIVES_REDUCE_H

#include <stdbool.h>
#include <stdint.h>

// The inputs are the factors, the terms, or both in that order. The first result is the first term if there are terms,
// and otherwise the first factor.
typedef struct {
    uint8_t axis;
    bool backwards, has_factors, has_terms;
} ScanAttrs;

// Each result is that of the window along the last axis that ends there, cut short at the row's start. SLIDING_ARGMAX
// gives the position in the row of the last of its greatest elements.
typedef struct {
    int64_t width;
    int64_t reversed; // SLIDING_SUM's windows start there instead; SLIDING_ARGMAX looks for the least
} SlidingAttrs;

// The result has the first `leading` places of the sorted order or, if there is a second input, the places in that
// vector. SORT gives the elements that belong there, and ARGSORT their positions. SORT takes all places, or listed
// ones.
typedef struct {
    int64_t leading;
    int64_t descending;
} SortAttrs;

// Both look-ups take a vector to search and the elements to find. Under vmap there may be many vectors, along first
// axes that the elements share.
typedef struct {
    int64_t missing; // the result for an element that is not found
    int64_t hashed;  // whether equal elements are looked for, and not places in a sorted vector
} SearchAttrs;

#endif
