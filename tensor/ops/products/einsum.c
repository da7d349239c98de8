#include "tensor/ops/products/einsum.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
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
} Term;

typedef struct {
    Term *terms;
    int count;
    Shape result;
    int64_t length[LABEL_COUNT];
    int uses[LABEL_COUNT]; // by the axes of the terms and the result
} Sum;

static int position_of(const Shape *labels, int64_t label) {
    for (int axis = 0; axis < labels->rank; axis++)
        if (labels->dim[axis] == label)
            return axis;
    return -1;
}

// Reads the letters up to a comma, an arrow or the end. `*dots` is where among them `...` stands, or -1.
static bool read_letters(const char **text, Shape *labels, int *dots) {
    labels->rank = 0;
    *dots = -1;
    for (; **text && **text != ',' && strncmp(*text, "->", 2) != 0; ++*text) {
        const char *name = strchr(label_names + FIRST_LETTER, **text);
        if (strncmp(*text, "...", 3) == 0 && *dots < 0) {
            *dots = labels->rank;
            *text += 2;
        } else if (name) {
            if (!ts_shape_append(labels, name - label_names))
                return false;
        } else if (**text != ' ') {
            return **text > ' ' && **text <= '~'
                       ? ts_fail("unexpected `%c` in the subscripts: each operand has letters and at most one `...`",
                                 **text)
                       : ts_fail("the subscripts can hold only ASCII letters, commas, `...` and `->`");
        }
    }
    return true;
}

static bool insert_dots(Shape *labels, int at, int count) {
    for (int i = 1; i <= count; i++)
        if (!ts_shape_insert(labels, at, FIRST_LETTER - i))
            return false;
    return true;
}

// A length of 1 broadcasts against other operands, but not within one.
static bool note_lengths(Sum *sum, const Term *term, int number) {
    for (int axis = 0; axis < term->labels.rank; axis++) {
        int64_t label = term->labels.dim[axis], length = ts_dim(term->value, axis);
        int64_t before = sum->uses[label]++ > 0 ? sum->length[label] : 1;
        int64_t own = ts_dim(term->value, position_of(&term->labels, label));
        if (own != length || (before != length && before != 1 && length != 1))
            return ts_fail("`%.*s` has length %" PRId64 " in operand %d, which is %s, but %" PRId64 " before that",
                           label < FIRST_LETTER ? 3 : 1, label < FIRST_LETTER ? "..." : label_names + label, length,
                           number, TS_SHOW(&term->value->shape), own != length ? own : before);
        sum->length[label] = length == 1 ? before : length;
    }
    return true;
}

static bool read_operand(Sum *sum, const char **text, int index) {
    Term *term = &sum->terms[index];
    int dots;
    if (!read_letters(text, &term->labels, &dots))
        return false;
    int unnamed = ts_rank(term->value) - term->labels.rank;
    if (unnamed < 0 || (unnamed > 0 && dots < 0))
        return ts_fail("operand %d is %s, but has %d subscript%s", index + 1, TS_SHOW(&term->value->shape),
                       term->labels.rank, term->labels.rank == 1 ? "" : "s");
    return insert_dots(&term->labels, dots, unnamed) && note_lengths(sum, term, index + 1);
}

static bool read_result(Sum *sum, const char *text) {
    int dots = 0, unnamed = 0;
    if (*text) {
        text += strlen("->");
        if (!read_letters(&text, &sum->result, &dots))
            return false;
        if (*text)
            return ts_fail("only one result can follow `->`");
    } else {
        for (int label = FIRST_LETTER; label < LABEL_COUNT; label++)
            if (sum->uses[label] == 1 && !ts_shape_append(&sum->result, label))
                return false;
    }
    for (int axis = 0; axis < sum->result.rank; axis++) {
        int64_t label = sum->result.dim[axis];
        if (sum->uses[label] == 0 || position_of(&sum->result, label) != axis)
            return ts_fail("the result's `%c` is %s", label_names[label],
                           sum->uses[label] ? "repeated" : "in no operand");
    }
    for (int label = 0; label < FIRST_LETTER && dots >= 0; label++)
        unnamed += sum->uses[label] > 0;
    if (!insert_dots(&sum->result, dots, unnamed))
        return false;
    for (int axis = 0; axis < sum->result.rank; axis++)
        sum->uses[sum->result.dim[axis]]++;
    return true;
}

static bool read_spec(Sum *sum, const char *text) {
    int64_t named = 1;
    for (const char *at = text; *at && strncmp(at, "->", 2) != 0; at++)
        named += *at == ',';
    if (named != sum->count)
        return ts_fail("the subscripts are for %" PRId64 " operand%s, got %d", named, named == 1 ? "" : "s",
                       sum->count);
    for (int i = 0; i < sum->count; i++) {
        text += i > 0;
        if (!read_operand(sum, &text, i))
            return false;
    }
    return read_result(sum, text);
}

static bool replace_value(Term *term, Tensor *value) {
    ts_release(term->value);
    term->value = value;
    return value != NULL;
}

static void drop_label(Sum *sum, Term *term, int axis) {
    sum->uses[term->labels.dim[axis]]--;
    ts_shape_remove(&term->labels, axis);
}

// Replaces two axes of one length by their diagonal, in the place of the first. Gives a temporary.
static Tensor *diagonal(Tensor *x, int first, int second) {
    int64_t length = ts_dim(x, first);
    Shape flat = x->shape;
    ts_shape_remove(&flat, second);
    flat.dim[first] = length * length;
    x = ts_tmp(ts_reshape(ts_tmp(ts_move_axis(x, second, first + 1)), &flat));
    return ts_tmp(ts_slice(x, first, 0, length, length + 1));
}

// Leaves each label once, and only where its axis has the full length.
static bool drop_redundant_axes(Sum *sum, Term *term) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = term->value;
    for (int axis = term->labels.rank - 1; axis >= 0 && x; axis--) {
        int64_t label = term->labels.dim[axis];
        int first = position_of(&term->labels, label);
        if (first == axis && ts_dim(x, axis) == sum->length[label])
            continue;
        x = first < axis ? diagonal(x, first, axis) : ts_tmp(ts_select(x, axis, 0));
        drop_label(sum, term, axis);
    }
    return replace_value(term, ts_tmp_end(mark, ts_retain(x)));
}

// Sums over the labels that nothing else has.
static bool sum_private_axes(Sum *sum, Term *term, ElementType type) {
    Axes axes = 0;
    for (int axis = term->labels.rank - 1; axis >= 0; axis--) {
        if (sum->uses[term->labels.dim[axis]] == 1) {
            axes |= (Axes)1 << axis;
            drop_label(sum, term, axis);
        }
    }
    return axes == 0 || (replace_value(term, ts_sum(term->value, axes, false)) &&
                         replace_value(term, ts_convert(term->value, type)));
}

// How the labels of two terms take part in their product.
typedef struct {
    Shape batch, rows, inner, columns;
} Pairing;

static Pairing pair_up(const Sum *sum, const Term *a, const Term *b) {
    Pairing p = {0};
    for (int axis = 0; axis < a->labels.rank; axis++) {
        int64_t label = a->labels.dim[axis];
        Shape *group = position_of(&b->labels, label) < 0 ? &p.rows : sum->uses[label] > 2 ? &p.batch : &p.inner;
        group->dim[group->rank++] = label;
    }
    for (int axis = 0; axis < b->labels.rank; axis++)
        if (position_of(&a->labels, b->labels.dim[axis]) < 0)
            p.columns.dim[p.columns.rank++] = b->labels.dim[axis];
    return p;
}

static Shape lengths_of(const Sum *sum, const Shape *labels) {
    Shape shape = *labels;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dim[axis] = sum->length[labels->dim[axis]];
    return shape;
}

static int64_t size_of(const Sum *sum, const Shape *labels) {
    Shape shape = lengths_of(sum, labels);
    return ts_shape_product(&shape, 0, shape.rank);
}

static bool concatenate(Shape *all, const Shape *first, const Shape *second, const Shape *third) {
    *all = *first;
    for (int i = 0; i < second->rank + third->rank; i++)
        if (!ts_shape_append(all, i < second->rank ? second->dim[i] : third->dim[i - second->rank]))
            return false;
    return true;
}

static Tensor *in_order(const Term *term, const Shape *labels) {
    Shape order = *labels;
    for (int axis = 0; axis < order.rank; axis++)
        order.dim[axis] = position_of(&term->labels, labels->dim[axis]);
    return ts_permute(term->value, &order);
}

// Gives a temporary. The batch axes are left apart, since joining them could need a copy.
static Tensor *as_matrices(const Sum *sum, const Term *term, const Shape *batch, const Shape *rows,
                           const Shape *columns) {
    Shape labels, shape = lengths_of(sum, batch);
    if (!concatenate(&labels, batch, rows, columns) || !ts_shape_append(&shape, size_of(sum, rows)) ||
        !ts_shape_append(&shape, size_of(sum, columns)))
        return NULL;
    return ts_tmp(ts_reshape(ts_tmp(in_order(term, &labels)), &shape));
}

// Replaces term i by its product with the later term j, whose place the last term takes.
static bool contract(Sum *sum, int i, int j) {
    Term *a = &sum->terms[i], *b = &sum->terms[j];
    Pairing p = pair_up(sum, a, b);
    Shape labels;
    if (!concatenate(&labels, &p.batch, &p.rows, &p.columns))
        return false;
    TmpMark mark = ts_tmp_mark();
    Tensor *left = as_matrices(sum, a, &p.batch, &p.rows, &p.inner);
    Tensor *right = as_matrices(sum, b, &p.batch, &p.inner, &p.columns);
    Tensor *product = ts_tmp(p.inner.rank == 0 ? ts_mul(left, right) : ts_matmul(left, right));
    Shape shape = lengths_of(sum, &labels);
    for (int axis = 0; axis < p.batch.rank; axis++)
        sum->uses[p.batch.dim[axis]]--;
    a->labels = labels;
    ts_release(b->value);
    *b = sum->terms[--sum->count];
    return replace_value(a, ts_tmp_end(mark, ts_reshape(product, &shape)));
}

// Greedily takes the pair whose product shrinks the data most for the least arithmetic.
static bool contract_best_pair(Sum *sum) {
    int first = (int)ts_max(0, sum->count - SEARCHED_TERMS), best_i = first, best_j = first + 1;
    double least = INFINITY;
    for (int i = first; i < sum->count; i++) {
        for (int j = i + 1; j < sum->count; j++) {
            const Term *a = &sum->terms[i], *b = &sum->terms[j];
            Pairing p = pair_up(sum, a, b);
            double size =
                (double)size_of(sum, &p.batch) * (double)size_of(sum, &p.rows) * (double)size_of(sum, &p.columns);
            double growth = size - (double)a->value->size - (double)b->value->size;
            double cost = growth + size * (double)size_of(sum, &p.inner) / PRODUCTS_PER_ELEMENT;
            if (cost < least) {
                least = cost;
                best_i = i;
                best_j = j;
            }
        }
    }
    return contract(sum, best_i, best_j);
}

static Tensor *evaluate(Sum *sum, ElementType type) {
    for (int i = 0; i < sum->count; i++)
        if (!replace_value(&sum->terms[i], ts_coerce(sum->terms[i].value, type)) ||
            !drop_redundant_axes(sum, &sum->terms[i]))
            return NULL;
    for (int i = 0; i < sum->count; i++)
        if (!sum_private_axes(sum, &sum->terms[i], type))
            return NULL;
    while (sum->count > 1)
        if (!ts_keep_going() || !contract_best_pair(sum))
            return NULL;
    return in_order(&sum->terms[0], &sum->result);
}

Tensor *ts_einsum(const char *spec, Tensor *const *operands, int count) {
    for (int i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    Sum sum = {.terms = ts_alloc_array((size_t)count, sizeof(Term)), .count = count};
    if (!sum.terms)
        return NULL;
    for (int i = 0; i < count; i++)
        sum.terms[i].value = ts_retain(operands[i]);
    ElementType type;
    bool ok = read_spec(&sum, spec) && ts_common_type(operands, count, &type) &&
              (type.dtype != TS_STR || ts_fail("the operands must be numbers, got str"));
    Tensor *result = ok ? evaluate(&sum, type) : NULL;
    for (int i = 0; i < sum.count; i++)
        ts_release(sum.terms[i].value);
    ts_free(sum.terms);
    return result;
}
