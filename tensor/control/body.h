// Making bodies, and keeping what is derived from them.
#ifndef TENSOR_CONTROL_BODY_H
#define TENSOR_CONTROL_BODY_H

#include "tensor/compile/control.h"
#include "tensor/control/listing.h"

// What a body holds, with the bodies inside it.
typedef struct {
    bool has_pullback;
    const char *gradient_obstacle; // why no derivative can be taken through it as a node, or NULL
    // It can run where it is not taken: all its work is element-wise, a view, a sum or a branch, and only guards fail.
    bool can_be_masked;
    bool is_quick;  // so are all its element-wise operations
    int64_t widest; // the most elements that one of its operations works on
    double repeats; // the most times that one of its operations runs, which may be infinite
} BodyTraits;

// Whether an opcode takes about as long as reading its operands does.
bool ts_is_quick(IrOpcode opcode);

const BodyTraits *ts_body_traits(const Body *body);

// No other body has this number.
uint64_t ts_body_number(const Body *body);

// These accept NULL.
Body *ts_body_retain(Body *body);
void ts_body_release(Body *body);

// The same graph and family, but nothing of what was derived. A body can own what holds its twin, and not make a cycle.
Body *ts_body_twin(const Body *body);

static inline bool ts_body_can_fail(const Body *body) {
    return body->trace.fallible_count > 0;
}

static inline bool tmp_body_listing(Listing *listing, const Body *body) {
    Graph graph = ts_body_graph(body);
    return ts_tmp_listing(listing, &graph, body->trace.start_serial);
}

// Applies the body's operations to other inputs, and gives its outputs as temporaries.
Tensor **ts_tmp_body_outputs(const Body *body, Tensor *const *inputs);

// ---- Building

// Between its beginning and its end a builder is the innermost trace, and has a mark for temporaries.
typedef struct {
    Body *body;
    size_t input_capacity, output_capacity;
    TmpMark mark;
} BodyBuilder;

// Once this has succeeded, the builder must be ended.
bool ts_body_begin(BodyBuilder *builder);

// Adds an input, and lends it.
Tensor *ts_body_input(BodyBuilder *builder, ElementType type, const Shape *shape);

static inline Tensor *ts_body_input_like(BodyBuilder *builder, const Tensor *like) {
    return ts_body_input(builder, ts_type(like), &like->shape);
}

bool ts_body_inputs_like(BodyBuilder *builder, Tensor *const *like, size_t count);

// Adds an input like each flagged tensor, or like all if there are no flags, and lends it in that tensor's place.
bool ts_body_some_inputs(BodyBuilder *builder, Tensor *const *like, const bool *flags, size_t count, Tensor **inputs);

// Of the calls so far that can fail, lets all but the first `kept` run only if they are used.
void ts_body_drop_checks(BodyBuilder *builder, size_t kept);

// These fail if a tensor, or the array, is NULL.
bool ts_body_output(BodyBuilder *builder, Tensor *output);
bool ts_body_outputs(BodyBuilder *builder, Tensor *const *outputs, size_t count);

// Gives the body, or NULL if not `ok`. It declines one that computes strings or is not closed.
Body *ts_body_end(BodyBuilder *builder, bool ok);

// ---- Derived bodies

typedef enum {
    DERIVED_CALL,
    DERIVED_LOWERED,
    DERIVED_PRUNED,
    DERIVED_SILENT,
    DERIVED_TANGENT,
    DERIVED_REVERSAL,
    DERIVED_BATCHED,
    DERIVED_FLATTENED,
    DERIVED_EXAMPLE_LOOP,
    DERIVED_EXAMPLE_FUNCTION, // kept on the body of such a loop
    DERIVED_GRADIENT,
} DerivedKind;

// What is derived, and all that it depends on besides the body that it is kept on.
typedef struct {
    DerivedKind kind;
    int64_t numbers[3];
    const void *bytes[2];
    size_t lengths[2];
} Recipe;

enum { MAX_DERIVED_BODIES = 4 };

typedef struct {
    Body *bodies[MAX_DERIVED_BODIES];
    Tensor *notes; // whatever else its maker needs to use them, or NULL
} Derivation;

void ts_derivation_release(const Derivation *derivation);

// Puts a body into one family with all that the recipe makes from the family of `source`.
void ts_join_derived_family(Body *body, const Body *source, const Recipe *recipe);

// Lends what was kept for the recipe, for as long as `source` lives. Gives NULL, with no error, if there is nothing.
const Derivation *ts_derived(const Body *source, const Recipe *recipe);

// Takes over the derivation, and lends it back. Its bodies must not hold `source`. It fails if the first one is NULL.
const Derivation *ts_keep_derived(Body *source, const Recipe *recipe, Derivation derivation);

// Likewise for one body.
Body *ts_derived_body(const Body *source, const Recipe *recipe);
Body *ts_keep_derived_body(Body *source, const Recipe *recipe, Body *derived);

// Where the body keeps its plan for the current backend, which is NULL until one is put there.
Plan **ts_body_plan(Body *body);

#endif
