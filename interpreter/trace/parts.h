// Seeing into values as the tracer does: through tuples and records, and also through what functions have captured.
#ifndef INTERPRETER_TRACE_PARTS_H
#define INTERPRETER_TRACE_PARTS_H

#include "interpreter/values/tree.h"

// Stands where nothing will be read, as in a dead register. Scripts never see it.
#define DEAD ((Value){VALUE_ABSENT, {1}, {0}})

static inline bool value_is_dead(Value value) {
    return value.kind == VALUE_ABSENT && value.prototype == 1;
}

// A tensor, boxed or not, of anything but strings.
static inline bool value_is_numeric(Value value) {
    return value_is_tensor(value) && (value.kind != VALUE_TENSOR || value.as.tensor->dtype != TS_STR);
}

static inline bool value_is_symbolic(Value value) {
    return value.kind == VALUE_TENSOR && value.as.tensor->symbolic;
}

// Whether it is a symbolic tensor that was made after the node with this serial number.
bool value_is_traced_since(Value value, uint64_t serial);

// Whether it was made since then and can hold tensors that are not among its parts, as the function from `vjp` does.
bool value_hides_tensors_since(Value value, uint64_t serial);

// The values that one holds, if it can be copied with others in their place; otherwise NULL.
const Value *parts_of(Value value, size_t *count);

// A copy of a value that holds other parts. It takes over their tuple, which may be FAILED.
Value parts_replace(Value value, Value parts);

// The value with each leaf replaced by what `function` gives for it, depth first. What does not change is shared.
typedef Value (*LeafFunction)(void *context, Value leaf);
Value parts_map(Value value, LeafFunction function, void *context);

// Likewise for two values side by side, going down as long as they differ in nothing but their parts. `function` gets
// the pairs at which that ends. Unless `everywhere` is set, a pair of identical values is kept without a look inside.
typedef Value (*PairFunction)(void *context, Value a, Value b);
Value parts_zip(Value a, Value b, bool everywhere, PairFunction function, void *context);

// Whether two leaves are known to be the same, to the bit.
bool leaves_are_equal(Value a, Value b);

// The type that can stand for two numeric values of one shape: they have it, or are weak and take it without changing
// how they overflow, or what they are by more than rounding. Gives false, with no error, if there is none.
bool leaves_share_type(Value a, Value b, ElementType *type);

// Whether a weak value would have fewer digits in that dtype.
bool leaf_is_narrowed_by(Value leaf, DType dtype);

// A numeric leaf as a tensor of that type.
Tensor *leaf_to_tensor(Value leaf, ElementType type);

// Tensors that a list owns. A zeroed one is empty.
typedef struct {
    Tensor **items;
    size_t count, capacity;
} TensorList;

// Takes over the tensor, and fails if that is NULL.
bool tensor_list_add(TensorList *list, Tensor *tensor);
void tensor_list_free(TensorList *list);

#endif
