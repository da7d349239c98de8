#include "tensor/compile/scalar_code.h"

#include <string.h>

#include "tensor/backend/primitives/index.h"

enum { WORK_OF_SCALAR_INSTRUCTION = 2 };

// The opcodes that have instructions, as X(dtype, the C type of the operands and of the result, opcode, expression).
#define COMPARISONS(X, dtype, T)         \
    X(dtype, T, bool, EQUAL, a == b)     \
    X(dtype, T, bool, NOT_EQUAL, a != b) \
    X(dtype, T, bool, LESS, a < b)       \
    X(dtype, T, bool, LESS_EQUAL, a <= b)
#define OF_FLOAT(X, dtype, T)                        \
    COMPARISONS(X, dtype, T)                         \
    X(dtype, T, T, NEG, -a)                          \
    X(dtype, T, T, SQUARE, a *a)                     \
    X(dtype, T, T, ADD, a + b)                       \
    X(dtype, T, T, SUB, a - b)                       \
    X(dtype, T, T, MUL, a *b)                        \
    X(dtype, T, T, DIV, a / b)                       \
    X(dtype, T, T, SCALE, a == 0 ? 0 : a * b)        \
    X(dtype, T, T, MAXIMUM, a > b || a != a ? a : b) \
    X(dtype, T, T, MINIMUM, a < b || a != a ? a : b)
#define ARITHMETIC(X)                                                                 \
    OF_FLOAT(X, F32, float)                                                           \
    OF_FLOAT(X, F64, double)                                                          \
    COMPARISONS(X, I64, int64_t)                                                      \
    X(I64, uint64_t, uint64_t, ADD, a + b)                                            \
    X(I64, uint64_t, uint64_t, SUB, a - b)                                            \
    X(I64, uint64_t, uint64_t, MUL, a *b)                                             \
    X(I64, int64_t, int64_t, FLOOR_DIV, floor_div(a, b))                              \
    X(I64, int64_t, int64_t, MOD, floor_mod(a, b))                                    \
    X(I64, int64_t, int64_t, MAXIMUM, ts_max(a, b))                                   \
    X(I64, int64_t, int64_t, MINIMUM, ts_min(a, b))                                   \
    X(I64, int64_t, bool, ADD_OVERFLOWS, __builtin_add_overflow(a, b, &(int64_t){0})) \
    X(I64, int64_t, bool, SUB_OVERFLOWS, __builtin_sub_overflow(a, b, &(int64_t){0})) \
    X(I64, int64_t, bool, MUL_OVERFLOWS, __builtin_mul_overflow(a, b, &(int64_t){0})) \
    X(BOOL, bool, bool, NOT, !a)                                                      \
    X(BOOL, bool, bool, AND, a &&b)                                                   \
    X(BOOL, bool, bool, OR, a || b)

typedef enum {
    SCALAR_NONE,
    SCALAR_END,
    SCALAR_GUARD,
    SCALAR_CHECK_KEY,
    SCALAR_ADD_KEY, // to the offset of the next READ or WRITE
    SCALAR_READ,
    SCALAR_WRITE,
#define X(dtype, T, R, opcode, expression) SCALAR_##opcode##_##dtype,
    ARITHMETIC(X)
#undef X
} ScalarCode;

static const uint8_t arithmetic_codes[TS_DTYPE_COUNT][IR_OPCODE_COUNT] = {
#define X(dtype, T, R, opcode, expression) [TS_##dtype][IR_##opcode] = SCALAR_##opcode##_##dtype,
    ARITHMETIC(X)
#undef X
};

// An operand is where its address is kept, since the slots of inputs and results move between runs.
typedef char *const *Operand;

struct ScalarInstruction {
    ScalarCode code;
    int bytes; // of the element that it moves
    Operand a, b, out;
    size_t step;           // at which to go on, if it ends the section
    int64_t least, length; // of a key and its axis
    int64_t offset;        // in bytes: that of an element, or the stride of a key
    // For a result that the kernel does not store.
    char *own_address;
    int64_t own;
};

// ---- Running

// As the opcodes have it, dividing by 0 gives 0, and dividing by -1 wraps.
static int64_t floor_mod(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return 0;
    int64_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t floor_div(int64_t a, int64_t b) {
    if (b == 0 || b == -1)
        return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static inline void move_element(char *to, const char *from, int bytes) {
    if (bytes == sizeof(int64_t))
        memcpy(to, from, sizeof(int64_t));
    else if (bytes == sizeof(float))
        memcpy(to, from, sizeof(float));
    else
        *to = *from;
}

static inline int64_t key_at(Operand operand) {
    int64_t key;
    memcpy(&key, *operand, sizeof key);
    return key;
}

size_t ts_run_section(const ScalarSection *section) {
    int64_t offset = 0;
    for (const ScalarInstruction *at = section->instructions;; at++) {
        switch (at->code) {
        case SCALAR_NONE:
        case SCALAR_END: return at->step;
        case SCALAR_GUARD:
            if (**at->a)
                return at->step;
            break;
        case SCALAR_CHECK_KEY:
            if (key_at(at->a) < at->least || key_at(at->a) >= at->length)
                return at->step;
            break;
        case SCALAR_ADD_KEY: offset += (key_at(at->a) + (key_at(at->a) < 0 ? at->length : 0)) * at->offset; break;
        case SCALAR_READ:
            move_element(*at->out, *at->a + (at->offset + offset), at->bytes);
            offset = 0;
            break;
        case SCALAR_WRITE:
            move_element(*at->out + (at->offset + offset), *at->a, at->bytes);
            offset = 0;
            break;
#define X(dtype, T, R, opcode, expression)        \
    case SCALAR_##opcode##_##dtype: {             \
        T a, b;                                   \
        memcpy(&a, *at->a, sizeof a);             \
        memcpy(&b, *at->b, sizeof b);             \
        R result = (expression);                  \
        memcpy(*at->out, &result, sizeof result); \
        break;                                    \
    }
            ARITHMETIC(X)
#undef X
        }
    }
}

// ---- Translating. A section is first only counted, with no room for its instructions.

typedef struct {
    ScalarInstruction *instructions; // or NULL
    size_t count;
    ScalarInstruction spare;
} Translation;

static ScalarInstruction *add(Translation *translation, ScalarInstruction instruction) {
    ScalarInstruction *added =
        translation->instructions ? &translation->instructions[translation->count] : &translation->spare;
    translation->count++;
    *added = instruction;
    return added;
}

static bool is_one_number(const Tensor *slot) {
    int bytes = ts_dtype_size(slot->dtype);
    return slot->size == 1 && ts_is_real(slot->dtype) && bytes != sizeof(int16_t);
}

static ScalarInstruction move(ScalarCode code, const Tensor *to, const Tensor *from, int64_t offset) {
    int bytes = ts_dtype_size(to->dtype);
    return (ScalarInstruction){code, bytes, .a = &from->data, .out = &to->data, .offset = offset * bytes};
}

static bool translate_kernel(Translation *translation, const Launch *launch) {
    const IrKernel *kernel = launch->kernel;
    if (kernel->reduction.fold != FOLD_NONE || launch->outputs[0]->size != 1)
        return false;
    Operand values[IR_MAX_VALUES] = {0};
    for (int i = 0; i < kernel->store_count; i++)
        values[kernel->stores[i]] = &launch->outputs[i]->data;
    for (int i = 0; i < kernel->value_count; i++) {
        const IrValue *value = &kernel->values[i];
        if (value->opcode == IR_LOAD) {
            values[i] = &launch->inputs[value->operands[0]]->data;
            continue;
        }
        ScalarCode code = arithmetic_codes[ts_ir_operand_dtype(kernel, value)][value->opcode];
        if (code == SCALAR_NONE)
            return false;
        Operand last = values[value->operands[ts_opcode_operands(value->opcode) - 1]];
        ScalarInstruction *added =
            add(translation, (ScalarInstruction){code, .a = values[value->operands[0]], .b = last});
        added->own_address = (char *)&added->own;
        if (!values[i])
            values[i] = &added->own_address;
        added->out = values[i];
    }
    return true;
}

static bool translate_keys(Translation *translation, const Step *step, size_t number) {
    const Selection *selection = step->call.attrs;
    const Tensor *whole = step->tensors[0];
    for (int k = 0; k < selection->key_count; k++) {
        if (selection->packed || ts_keys_of(&step->call)[k]->size != 1)
            return false;
        int axis = selection->key_axis[k];
        int64_t length = ts_dim(whole, axis);
        add(translation, (ScalarInstruction){step->kind == STEP_CHECK ? SCALAR_CHECK_KEY : SCALAR_ADD_KEY,
                                             .a = &ts_keys_of(&step->call)[k]->data, .step = number,
                                             .least = selection->from_start ? 0 : -length, .length = length,
                                             .offset = whole->strides[axis] * ts_dtype_size(whole->dtype)});
    }
    return true;
}

static bool is_in_place(const Step *step) {
    const Slot *whole = ts_slot(step->tensors[0]);
    return whole->home != IN_CONSTANT && whole->region == ts_slot(step->out)->region;
}

static bool translate_selection(Translation *translation, const Step *step, size_t number) {
    const Selection *selection = step->call.attrs;
    const Tensor *whole = step->tensors[0];
    bool reads = step->call.op->primitive == PRIM_GATHER;
    const Tensor *part = reads ? step->out : step->tensors[1];
    if (ts_shape_product(&selection->shape, 0, selection->shape.rank) != 1 || !is_one_number(part))
        return false;
    if ((!reads && !is_in_place(step)) || !translate_keys(translation, step, number))
        return false;
    int64_t offset = ts_selection_offset(selection, whole);
    add(translation, reads ? move(SCALAR_READ, part, whole, offset) : move(SCALAR_WRITE, whole, part, offset));
    return true;
}

static bool translate_moves(Translation *translation, const Step *step) {
    for (int i = 0; i < step->input_count; i++) {
        if (!is_one_number(step->tensors[i]))
            return false;
        add(translation, move(SCALAR_READ, ts_step_outputs(step)[i], step->tensors[i], 0));
    }
    return true;
}

// If it gives false, it may have added instructions that are of no use.
static bool translate(Translation *translation, const Step *step, size_t number) {
    if (step->kind == STEP_LAUNCH)
        return translate_kernel(translation, &step->launch);
    if (step->kind >= STEP_REPEAT)
        return translate_moves(translation, step);
    const Op *op = step->call.op;
    if (step->kind == STEP_CHECK && op->check == CHECK_GUARD)
        return add(translation, (ScalarInstruction){SCALAR_GUARD, .a = &step->tensors[1]->data, .step = number});
    if (step->kind == STEP_CHECK)
        return op->check == CHECK_KEYS && translate_keys(translation, step, number);
    if (step->kind == STEP_RUN && op->primitive == PRIM_COPY)
        return translate_moves(translation, step);
    bool selects = step->kind == STEP_RUN && (op->primitive == PRIM_GATHER || op->primitive == PRIM_PUT);
    return selects && translate_selection(translation, step, number);
}

// Gives the end of the section that starts at a step, which may be empty. It stops where a body or a place does.
static size_t measure(const Plan *plan, size_t first, size_t *instruction_count) {
    Translation translation = {0};
    *instruction_count = 0;
    size_t end = first;
    while (end < plan->step_count && plan->steps[end].place == plan->steps[first].place &&
           translate(&translation, &plan->steps[end], end)) {
        *instruction_count = translation.count;
        if (plan->steps[end++].kind >= STEP_REPEAT)
            break;
    }
    return end;
}

static ScalarSection *new_section(const Plan *plan, size_t first, size_t end, size_t count) {
    ScalarSection *section = ts_alloc(sizeof *section + (count + 1) * sizeof(ScalarInstruction));
    if (!section)
        return NULL;
    *section = (ScalarSection){end, (count + 1) * WORK_OF_SCALAR_INSTRUCTION, (ScalarInstruction *)(section + 1)};
    Translation translation = {.instructions = section->instructions};
    for (size_t i = first; i < end; i++)
        translate(&translation, &plan->steps[i], i);
    assert(translation.count == count);
    add(&translation, (ScalarInstruction){SCALAR_END, .step = end});
    return section;
}

bool ts_translate_sections(Plan *plan) {
    assert(plan->backend == &ts_cpu_backend);
    for (size_t first = 0; first < plan->step_count;) {
        size_t count;
        size_t end = measure(plan, first, &count);
        if (end == first) {
            first++;
            continue;
        }
        plan->steps[first].section = new_section(plan, first, end, count);
        if (!plan->steps[first].section)
            return false;
        first = end;
    }
    return true;
}
