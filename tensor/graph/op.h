// The descriptor of an operation, and the one function that applies it.
//
// Every function that makes a tensor from tensors gives NULL if one of them is NULL, and leaves the error as it is.
// With ts_tmp, that lets a formula be one expression with one check at its end.
#ifndef TENSOR_GRAPH_OP_H
#define TENSOR_GRAPH_OP_H

#include "tensor/backend/backend.h"
#include "tensor/graph/registry.h"
#include "tensor/graph/temporaries.h"
#include "tensor/graph/value.h"

// How ts_apply converts the operands to one dtype before the shape rule sees them.
typedef enum {
    PROMOTE_NONE,
    PROMOTE_COMMON,  // to their common type
    PROMOTE_INEXACT, // likewise, and integers become floats
    PROMOTE_KERNEL,  // as INEXACT; f16 and bf16 also become f32, and the result is converted back
} Promotion;

// Which values the gradient rules read. Of the other inputs they may use only the shape and the type.
#define KEEP_INPUT(i) (1U << (i))
#define KEEP_INPUTS 0x3fffffffU
#define KEEP_OUTPUT 0x40000000U
// The node and all its inputs stay for as long as the result does, tracked or not, for code that works on those.
#define KEEP_NODE 0x80000000U

// The operations that direct a run, and so are carried out by a plan and not by a backend: see compile/control.h.
typedef enum {
    CONTROL_NONE,
    CONTROL_LOOP,
    CONTROL_BRANCH,
    CONTROL_PULLBACK,
    CONTROL_PUSH,
    CONTROL_POP,
    CONTROL_HOST,
} ControlId;

struct Op {
    const char *name;  // unique: see registry.h
    const char *label; // what messages and profiles call it, if not its name

    // The attributes are a plain structure, which a node copies. Equal bytes are what make two calls equal, so leave no
    // padding and no unused part unset. If the structure owns something, `hold` gains or drops a reference to that.
    size_t attrs_size;
    void (*hold)(const void *attrs, bool gained);

    Promotion promotion;
    unsigned unpromoted; // a bit for each input that takes no part in promotion, such as indices

    // The number of results, for an operation that gives a tuple. Its rules then get tuples for y and dy.
    int (*results)(const Call *call);

    // The shape rule. It checks shapes, dtypes and attributes, and never looks at elements. `out` has an entry for each
    // result, which starts as the type and the shape of the first input.
    bool (*infer)(const Call *call, TensorType *out);

    // How it is computed: by exactly one of these six.
    // An opcode broadcasts, and may be deferred and fused. Without `infer`, the result has the operands' type.
    IrOpcode opcode;
    // A fold reduces the axes in its attributes, which are a FoldAxes. A deferred input is fused into it.
    FoldId fold;
    // A primitive is run whole by the backend.
    PrimitiveId primitive;
    // A view sets the strides of a result that shares the first input's buffer, and the offset of its first element. It
    // gives false if that needs a contiguous input, and is then called again with one.
    bool (*view)(const Call *call, Tensor *out, int64_t *offset);
    // Result i is input i. The operation is there only for its rules, or for its check.
    bool identity;
    // Control is laid out by the planner. Outside a plan, `evaluate` gives the results their buffers, from computed
    // inputs. Before a graph is planned, `lower` applies the call again in the form that the planner knows.
    ControlId control;
    bool (*evaluate)(const Call *call, Tensor *out);
    Tensor *(*lower)(const Call *call);

    // A primitive or an identity may have its inputs' values checked, such as the range of indices, before anything is
    // written. That, or `fallible` for a primitive that can itself find its input wrong, keeps `jit` from dropping an
    // unused call.
    CheckId check;
    bool fallible;

    // These are about a primitive. The check of an identity always reads views as they lie.
    bool strided; // it and its check read views as they lie; otherwise their inputs are made contiguous
    bool updates; // the result is the first input with a part changed, and after ts_apply_moved may be the same memory
    bool lazy;    // the value often goes unused, so the primitive is put off wherever the node holds the inputs anyway

    // Reverse mode: the gradient for input i, given that for the result y. It may be left in a broadcast shape or
    // another dtype; the caller sums and converts. `reverse_all` is for inputs that share work, and sets dx[i] where
    // wanted[i]. With neither of these nor `chain`, the result is a constant. Rules use ordinary operations, so they
    // have gradients themselves, and may leave temporaries (ts_tmp) for their caller to release.
    unsigned keeps;
    Tensor *(*reverse)(Tensor *y, Tensor *dy, int i);
    bool (*reverse_all)(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx);

    // For an operation that reads a part of its first input: `total` plus that input's gradient, where `total` has been
    // moved (see ts_apply_moved). A loop over the parts then costs what they do, and not the whole for each.
    Tensor *(*reverse_onto)(Tensor *y, Tensor *dy, Tensor *total);

    // Likewise for `reverse_all`: dx[i] arrives as the total so far or NULL, and the rule takes it over and adds to it.
    // The parts of dy that nothing used are NULL.
    bool accumulates;

    // Forward mode: the part of y's tangent that comes from the tangent d of input i. `linear` says that the operation
    // is linear in all its float inputs together. With neither, the rule is derived by transposing the reverse one.
    // Several results can have a `forward` only if there is one input; it gives a tuple.
    Tensor *(*forward)(Tensor *y, Tensor *d, int i);
    bool linear;
    // For inputs that share work: the whole tangent, from those of the inputs. NULL stands for zeros, also as a part.
    Tensor *(*forward_all)(Tensor *y, Tensor *const *tangents);

    // For an element-wise operation, d times the derivative with respect to input i. It serves both modes.
    Tensor *(*chain)(Tensor *y, Tensor *d, int i);

    // Batching: the call's inputs have a new first axis where batched[i], and so must the result. `y` is the result for
    // one example, without its value. Element-wise operations need no rule; any other without one is run in a loop.
    Tensor *(*batch)(const Call *call, const bool *batched, const Tensor *y);
};

static inline const char *ts_op_label(const Op *op) {
    return op->label ? op->label : op->name;
}

// For `results`.
int ts_two_results(const Call *call);
int ts_three_results(const Call *call);

// The rule, in any mode, of an operation whose derivative is 1.
Tensor *ts_rule_unchanged(Tensor *y, Tensor *d, int i);

// The batch rule of an operation on one input that treats all its leading axes alike.
Tensor *ts_batch_unchanged(const Call *call, const bool *batched, const Tensor *y);

// Promotes, checks, and then computes the result, defers it, or only records it if an input is symbolic.
Tensor *ts_apply(const Op *op, Tensor *const *in, int count, const void *attrs);

// As ts_apply, where the caller will not use the first input's value again: an operation that `updates` overwrites it
// if it is unique. That starts only after the last step that can fail. The caller still releases its reference.
Tensor *ts_apply_moved(const Op *op, Tensor *const *in, int count, const void *attrs);

// Applies a call again, to inputs of the same shapes and dtypes. The result has the shape and the type of `like`.
Tensor *ts_apply_like(const Call *call, const Tensor *like, bool moved);

// TS_APPLY(&op, &attrs, a, b)
#define TS_APPLY(op, attrs, ...)                                                                                   \
    ts_apply(op, (Tensor *const[]){__VA_ARGS__}, (int)(sizeof((Tensor *const[]){__VA_ARGS__}) / sizeof(Tensor *)), \
             attrs)

// One of the results of an operation that has several, with its history. `tuple` may be NULL.
Tensor *ts_result(Tensor *tuple, int index);

static inline Tensor *tmp_result(Tensor *tuple, int index) {
    return ts_tmp(ts_result(tuple, index));
}

// Sets all `count` results of a tuple, which it takes over, or on failure none.
bool ts_unpack(Tensor *tuple, Tensor **results, int count);

// The call that made a tensor, for its rules. `op` is NULL if it has no node.
const Call *ts_call(const Tensor *y);

static inline Tensor *ts_input(const Tensor *y, int i) {
    return ts_call(y)->in[i];
}

static inline const void *ts_attrs(const Tensor *y) {
    return ts_call(y)->attrs;
}

// Whether operations on the tensor are being recorded: it is symbolic, or a gradient may be taken through it. Code that
// bypasses ts_apply, as a fused optimiser does, must check this first.
bool ts_is_traced(const Tensor *tensor);

// Casts. Strings and numbers do not convert to each other. ts_cast gives a strong result.
Tensor *ts_convert(Tensor *x, ElementType type);
Tensor *ts_cast(Tensor *x, DType dtype);

// The type that the tensors promote to.
bool ts_common_type(Tensor *const *tensors, int count, ElementType *type);

// Fails with the error for text that is used as numbers, which shows the first string that is not a number.
bool ts_fail_not_numeric(Tensor *text);

// Whether a float dtype is sure to hold every element of x: by x's dtype, or since x is a single number that is known.
bool ts_converts_exactly(const Tensor *x, DType dtype);

// Converts an operand as promotion does: a weak integer that does not fit the type is an error.
Tensor *ts_coerce(Tensor *x, ElementType type);

#endif
