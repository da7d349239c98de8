// The subscripts are read into a list of terms, which are then multiplied in pairs until one is left.
#include "tensor/ops/products/einsum.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// A label is a position in this string. Those of `...` come first, aligned at their end, which makes this the order of
// an implicit result.
static const char label_names[] = "................ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum { LABEL_COUNT = sizeof label_names - 1, FIRST_LETTER = TS_MAX_RANK };
_Static_assert(LABEL_COUNT == FIRST_LETTER + 2 * 26, "there is a dot for each axis");

// The next pair is chosen among this many terms, which keeps the search linear in their number.
enum { SEARCHED_TERMS = 16 };

// About how many multiplications cost what storing one element does.
enum { PRODUCTS_PER_ELEMENT = 16 };

typedef struct {
    Tensor *value;
    Shape labels;
} EinsumTerm;

typedef struct {
    EinsumTerm *terms;
    int count;
    Shape result;
    int64_t length[LABEL_COUNT];
    int uses[LABEL_COUNT]; // by the axes of the terms and the result
} Einsum;

static int position_of(const Shape *labels, int64_t label) {
    for (int axis = 0; axis < labels->rank; axis++)
        if (labels->dim[axis] == label)
            return axis;
    return -1;
}

static bool is_arrow(const char *text) {
    return strncmp(text, "->", 2) == 0;
}

static bool fail_unexpected(char c) {
    if (c > ' ' && c <= '~')
        return ts_fail("unexpected `%c` in the subscripts: each operand has letters and at most one `...`", c);
    return ts_fail("the subscripts can hold only ASCII letters, commas, `...` and `->`");
}

// Reads the letters up to a comma, an arrow or the end. `*dots` is where among them `...` stands, or -1.
static bool read_letters(const char **text, Shape *labels, int *dots) {
    labels->rank = 0;
    *dots = -1;
    const char *at = *text;
    for (; *at && *at != ',' && !is_arrow(at); at++) {
        const char *name = strchr(label_names + FIRST_LETTER, *at);
        if (strncmp(at, "...", 3) == 0 && *dots < 0) {
            *dots = labels->rank;
            at += 2;
        } else if (name) {
            if (!ts_shape_append(labels, name - label_names))
                return false;
        } else if (*at != ' ') {
            return fail_unexpected(*at);
        }
    }
    *text = at;
    return true;
}

static bool insert_dots(Shape *labels, int at, int count) {
    for (int i = 1; i <= count; i++)
        if (!ts_shape_insert(labels, at, FIRST_LETTER - i))
            return false;
    return true;
}

static bool fail_lengths(const EinsumTerm *term, int number, int axis, int64_t earlier) {
    int64_t label = term->labels.dim[axis];
    char name[] = "...";
    if (label >= FIRST_LETTER) {
        name[0] = label_names[label];
        name[1] = '\0';
    }
    return ts_fail("`%s` has length %" PRId64 " in operand %d, which is %s, but %" PRId64 " before that", name,
                   ts_dim(term->value, axis), number, TS_SHOW(&term->value->shape), earlier);
}

// A length of 1 broadcasts against other operands, but not within one.
static bool note_lengths(Einsum *einsum, const EinsumTerm *term, int number) {
    for (int axis = 0; axis < term->labels.rank; axis++) {
        int64_t label = term->labels.dim[axis];
        int64_t length = ts_dim(term->value, axis);
        int64_t in_this_term = ts_dim(term->value, position_of(&term->labels, label));
        if (length != in_this_term)
            return fail_lengths(term, number, axis, in_this_term);
        bool is_open = einsum->uses[label] == 0 || einsum->length[label] == 1;
        if (is_open)
            einsum->length[label] = length;
        else if (length != 1 && length != einsum->length[label])
            return fail_lengths(term, number, axis, einsum->length[label]);
        einsum->uses[label]++;
    }
    return true;
}

static bool read_operand(Einsum *einsum, const char **text, int index) {
    EinsumTerm *term = &einsum->terms[index];
    int dots;
    if (!read_letters(text, &term->labels, &dots))
        return false;
    int unnamed = ts_rank(term->value) - term->labels.rank;
    if (unnamed < 0 || (unnamed > 0 && dots < 0))
        return ts_fail("operand %d is %s, but has %d subscript%s", index + 1, TS_SHOW(&term->value->shape),
                       term->labels.rank, term->labels.rank == 1 ? "" : "s");
    if (!insert_dots(&term->labels, dots, unnamed))
        return false;
    return note_lengths(einsum, term, index + 1);
}

static bool read_result(Einsum *einsum, const char *text) {
    int dots = 0;
    int unnamed = 0;
    if (*text) {
        text += strlen("->");
        if (!read_letters(&text, &einsum->result, &dots))
            return false;
        if (*text)
            return ts_fail("only one result can follow `->`");
    } else {
        // Without an arrow, the result has the dots and then each letter that occurs once.
        for (int label = FIRST_LETTER; label < LABEL_COUNT; label++)
            if (einsum->uses[label] == 1 && !ts_shape_append(&einsum->result, label))
                return false;
    }
    for (int axis = 0; axis < einsum->result.rank; axis++) {
        int64_t label = einsum->result.dim[axis];
        if (einsum->uses[label] == 0)
            return ts_fail("the result's `%c` is in no operand", label_names[label]);
        if (position_of(&einsum->result, label) != axis)
            return ts_fail("the result's `%c` is repeated", label_names[label]);
    }
    for (int label = 0; label < FIRST_LETTER && dots >= 0; label++)
        unnamed += einsum->uses[label] > 0;
    if (!insert_dots(&einsum->result, dots, unnamed))
        return false;
    for (int axis = 0; axis < einsum->result.rank; axis++)
        einsum->uses[einsum->result.dim[axis]]++;
    return true;
}

static bool read_spec(Einsum *einsum, const char *text) {
    int64_t named = 1;
    for (const char *at = text; *at && !is_arrow(at); at++)
        named += *at == ',';
    if (named != einsum->count)
        return ts_fail("the subscripts are for %" PRId64 " operand%s, got %d", named, named == 1 ? "" : "s",
                       einsum->count);
    for (int i = 0; i < einsum->count; i++) {
        if (i > 0)
            text++; // the comma
        if (!read_operand(einsum, &text, i))
            return false;
    }
    return read_result(einsum, text);
}

static bool replace_value(EinsumTerm *term, Tensor *value) {
    ts_release(term->value);
    term->value = value;
    return value != NULL;
}

static void drop_label(Einsum *einsum, EinsumTerm *term, int axis) {
    einsum->uses[term->labels.dim[axis]]--;
    ts_shape_remove(&term->labels, axis);
}

// Replaces two axes of one length by their diagonal, in the place of the first. With the two merged, its elements are
// length + 1 apart.
static Tensor *tmp_diagonal(Tensor *x, int first, int second) {
    int64_t length = ts_dim(x, first);
    Shape flat = x->shape;
    ts_shape_remove(&flat, second);
    flat.dim[first] = length * length;
    x = tmp_reshape(tmp_move_axis(x, second, first + 1), &flat);
    return tmp_slice(x, first, 0, length, length + 1);
}

// Leaves each label once, and only where its axis has the full length.
static bool drop_redundant_axes(Einsum *einsum, EinsumTerm *term) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = term->value;
    for (int axis = term->labels.rank - 1; axis >= 0 && x; axis--) {
        int64_t label = term->labels.dim[axis];
        int first = position_of(&term->labels, label);
        if (first == axis && ts_dim(x, axis) == einsum->length[label])
            continue;
        if (first < axis)
            x = tmp_diagonal(x, first, axis);
        else
            x = ts_tmp(ts_select(x, axis, 0));
        drop_label(einsum, term, axis);
    }
    return replace_value(term, ts_tmp_end(mark, ts_retain(x)));
}

// Sums over the labels that nothing else has.
static bool sum_private_axes(Einsum *einsum, EinsumTerm *term, ElementType type) {
    Axes axes = 0;
    for (int axis = term->labels.rank - 1; axis >= 0; axis--) {
        if (einsum->uses[term->labels.dim[axis]] == 1) {
            axes |= ts_only_axis(axis);
            drop_label(einsum, term, axis);
        }
    }
    if (axes == 0)
        return true;
    if (!replace_value(term, ts_coerce(term->value, type)) || !replace_value(term, ts_sum(term->value, axes, false)))
        return false;
    return replace_value(term, ts_convert(term->value, type)); // A sum of integers is i64.
}

// How the labels of two terms take part in their product.
typedef struct {
    Shape batch, rows, inner, columns;
} Pairing;

static Pairing pair_up(const Einsum *einsum, const EinsumTerm *a, const EinsumTerm *b) {
    Pairing p = {0};
    for (int axis = 0; axis < a->labels.rank; axis++) {
        int64_t label = a->labels.dim[axis];
        Shape *group = &p.inner;
        if (position_of(&b->labels, label) < 0)
            group = &p.rows;
        else if (einsum->uses[label] > 2) // The result or a third term still needs it.
            group = &p.batch;
        group->dim[group->rank++] = label;
    }
    for (int axis = 0; axis < b->labels.rank; axis++)
        if (position_of(&a->labels, b->labels.dim[axis]) < 0)
            p.columns.dim[p.columns.rank++] = b->labels.dim[axis];
    return p;
}

static Shape lengths_of(const Einsum *einsum, const Shape *labels) {
    Shape shape = *labels;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = einsum->length[labels->dim[axis]];
    return shape;
}

static int64_t size_of(const Einsum *einsum, const Shape *labels) {
    Shape shape = lengths_of(einsum, labels);
    return ts_shape_product(&shape, 0, shape.rank);
}

static bool append_labels(Shape *all, const Shape *more) {
    for (int i = 0; i < more->rank; i++)
        if (!ts_shape_append(all, more->dim[i]))
            return false;
    return true;
}

static bool join_labels(Shape *all, const Shape *first, const Shape *second, const Shape *third) {
    *all = *first;
    return append_labels(all, second) && append_labels(all, third);
}

static Tensor *permute_to(const EinsumTerm *term, const Shape *labels) {
    Shape order = *labels;
    for (int axis = 0; axis < order.rank; axis++)
        order.dim[axis] = position_of(&term->labels, labels->dim[axis]);
    return ts_permute(term->value, &order);
}

// The batch axes are left apart, since joining them could need a copy.
static Tensor *tmp_as_matrices(const Einsum *einsum, const EinsumTerm *term, const Shape *batch, const Shape *rows,
                               const Shape *columns) {
    Shape labels;
    Shape shape = lengths_of(einsum, batch);
    if (!join_labels(&labels, batch, rows, columns))
        return NULL;
    if (!ts_shape_append(&shape, size_of(einsum, rows)) || !ts_shape_append(&shape, size_of(einsum, columns)))
        return NULL;
    return tmp_reshape(ts_tmp(permute_to(term, &labels)), &shape);
}

// A batch of dot products is a reduction, which is quicker than as many products of a row and a column.
static Tensor *tmp_product(const Pairing *p, Tensor *left, Tensor *right) {
    if (!left || !right || p->inner.rank == 0)
        return tmp_mul(left, right);
    bool are_dots = p->batch.rank > 0 && p->rows.rank == 0 && p->columns.rank == 0;
    if (!are_dots || left->dtype != right->dtype || (left->dtype != TS_F32 && left->dtype != TS_F64))
        return ts_tmp(ts_matmul(left, right));
    Tensor *terms = tmp_mul(left, tmp_reshape(right, &left->shape));
    if (!terms)
        return NULL;
    return ts_tmp(ts_sum(terms, ts_last_axis(terms), true));
}

// Replaces term i by its product with the later term j, whose place the last term takes.
static bool contract(Einsum *einsum, int i, int j) {
    assert(i < j && j < einsum->count);
    EinsumTerm *a = &einsum->terms[i];
    EinsumTerm *b = &einsum->terms[j];
    Pairing p = pair_up(einsum, a, b);
    Shape labels;
    if (!join_labels(&labels, &p.batch, &p.rows, &p.columns))
        return false;
    TmpMark mark = ts_tmp_mark();
    Tensor *left = tmp_as_matrices(einsum, a, &p.batch, &p.rows, &p.inner);
    Tensor *right = tmp_as_matrices(einsum, b, &p.batch, &p.inner, &p.columns);
    Tensor *product = tmp_product(&p, left, right);
    Shape shape = lengths_of(einsum, &labels);
    for (int axis = 0; axis < p.batch.rank; axis++)
        einsum->uses[p.batch.dim[axis]]--;
    a->labels = labels;
    ts_release(b->value);
    *b = einsum->terms[--einsum->count];
    return replace_value(a, ts_tmp_end(mark, ts_reshape(product, &shape)));
}

// How much the data grows if two terms are replaced by their product, plus a share for the arithmetic.
static double cost_of_pair(const Einsum *einsum, const EinsumTerm *a, const EinsumTerm *b) {
    Pairing p = pair_up(einsum, a, b);
    double batch = (double)size_of(einsum, &p.batch);
    double size = batch * (double)size_of(einsum, &p.rows) * (double)size_of(einsum, &p.columns);
    double growth = size - (double)a->value->size - (double)b->value->size;
    return growth + size * (double)size_of(einsum, &p.inner) / PRODUCTS_PER_ELEMENT;
}

// Greedily takes the pair whose product shrinks the data most for the least arithmetic.
static bool contract_best_pair(Einsum *einsum) {
    int first = (int)ts_max(0, einsum->count - SEARCHED_TERMS);
    int best_i = first;
    int best_j = first + 1;
    double least = INFINITY;
    for (int i = first; i < einsum->count; i++) {
        for (int j = i + 1; j < einsum->count; j++) {
            double cost = cost_of_pair(einsum, &einsum->terms[i], &einsum->terms[j]);
            if (cost < least) {
                least = cost;
                best_i = i;
                best_j = j;
            }
        }
    }
    return contract(einsum, best_i, best_j);
}

// A product in f32 reads 16 bits as they are. Only one term may stay so, as the product of two would be rounded.
// This gives its index, or -1.
static int largest_16_bit_term(const Einsum *einsum) {
    int largest = -1;
    for (int i = 0; i < einsum->count; i++) {
        const Tensor *value = einsum->terms[i].value;
        if (ts_is_half(value->dtype) && (largest < 0 || value->size > einsum->terms[largest].value->size))
            largest = i;
    }
    return largest;
}

static Tensor *contract_in(Einsum *einsum, ElementType type) {
    const int narrow = type.dtype == TS_F32 ? largest_16_bit_term(einsum) : -1;
    for (int i = 0; i < einsum->count; i++) {
        EinsumTerm *term = &einsum->terms[i];
        if (i != narrow && !replace_value(term, ts_coerce(term->value, type)))
            return NULL;
        if (!drop_redundant_axes(einsum, term))
            return NULL;
    }
    for (int i = 0; i < einsum->count; i++)
        if (!sum_private_axes(einsum, &einsum->terms[i], type))
            return NULL;
    while (einsum->count > 1)
        if (!ts_keep_going() || !contract_best_pair(einsum))
            return NULL;
    return permute_to(&einsum->terms[0], &einsum->result);
}

static Tensor *contract_all(Einsum *einsum, Tensor *const *operands) {
    ElementType type;
    if (!ts_common_type(operands, einsum->count, &type))
        return NULL;
    if (!ts_is_number(type.dtype))
        return ts_fail_null("the operands must be numbers, got %s", ts_dtype_name(type.dtype));
    // An operand of another dtype is not rounded to 16 bits before it is used.
    ElementType working = type;
    for (int i = 0; i < einsum->count; i++)
        if (operands[i]->dtype != type.dtype)
            working = ts_working_type(type);
    Tensor *wide = contract_in(einsum, working);
    Tensor *result = ts_convert(wide, type);
    ts_release(wide);
    return result;
}

Tensor *ts_einsum(const char *spec, Tensor *const *operands, int count) {
    for (int i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    Einsum einsum = {.terms = ts_alloc_array((size_t)count, sizeof(EinsumTerm)), .count = count};
    if (!einsum.terms)
        return NULL;
    for (int i = 0; i < count; i++)
        einsum.terms[i].value = ts_retain(operands[i]);
    Tensor *result = NULL;
    if (read_spec(&einsum, spec))
        result = contract_all(&einsum, operands);
    for (int i = 0; i < einsum.count; i++)
        ts_release(einsum.terms[i].value);
    ts_free(einsum.terms);
    return result;
}
