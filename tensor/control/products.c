#include "tensor/control/products.h"
#include "tensor/backend/primitives/products.h"
#include "tensor/control/nodes.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/shape/formula.h"

enum {
    MIN_SUM_SIZE = 4096, // a smaller sum stays in the nearest cache
    INNER_LENGTH = 256,  // at which a product runs at full speed
    GUESSED_ROUNDS = 16, // of a loop that has no bound
};

// What a loop carries for each product: the number of rounds collected, and the two factors, each [rounds, inner,
// outer].
enum { COUNT, LEFT, RIGHT, STORE_SIZE };

// A product that each round adds to a carried value.
typedef struct {
    size_t sum;
    const Tensor *addition, *product;
    int64_t rounds; // that are collected
    Tensor *store[STORE_SIZE];
} Term;

typedef struct {
    const Body *body;
    Listing listing;
    int *uses;
    Term *terms;
    size_t term_count;
} Collector;

// ---- Finding the terms

static void count_uses_of(const Collector *collector, Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int32_t position = ts_position(&collector->listing, tensors[i]);
        if (position != OFF_TAPE)
            collector->uses[position]++;
    }
}

static bool is_used_once(const Collector *collector, const Tensor *x) {
    int32_t position = ts_position(&collector->listing, x);
    return position != OFF_TAPE && collector->uses[position] == 1;
}

static int64_t inner_length(const Tensor *product) {
    return ts_columns_of(ts_input(product, 0), ((const Transposes *)ts_attrs(product))->a);
}

// How many rounds of an addend to collect. It is not worth it unless that is more than one.
static int64_t rounds_to_collect(const Collector *collector, const Tensor *addend, int64_t rounds) {
    if (!is_used_once(collector, addend) || ts_call(addend)->op->primitive != PRIM_MATMUL)
        return 0;
    if (ts_rank(addend) != 2 || addend->size < MIN_SUM_SIZE || !ts_is_inexact(addend->dtype))
        return 0;
    int64_t most = INNER_LENGTH / ts_max(inner_length(addend), 1);
    if (rounds == UNKNOWN_ROUNDS || rounds == 0 || most == 0)
        return ts_min(most, GUESSED_ROUNDS);
    return ts_pieces(rounds, ts_pieces(rounds, most));
}

// Nothing but the additions may read a sum, since it will lag behind.
static void find_terms(Collector *collector, size_t sum, int64_t rounds) {
    size_t earlier_terms = collector->term_count;
    const Tensor *version = collector->body->outputs[sum];
    for (; is_used_once(collector, version) && ts_call(version)->op->opcode == IR_ADD; version = ts_input(version, 0)) {
        const Tensor *addend = ts_input(version, 1);
        while (is_used_once(collector, addend) && ts_call(addend)->op->opcode == IR_CAST)
            addend = ts_input(addend, 0);
        int64_t collected = rounds_to_collect(collector, addend, rounds);
        if (collected > 1 && ts_shape_equal(&addend->shape, &ts_input(version, 0)->shape))
            collector->terms[collector->term_count++] = (Term){sum, version, addend, .rounds = collected};
    }
    if (version != collector->body->inputs[sum] || !is_used_once(collector, version))
        collector->term_count = earlier_terms;
}

static bool survey(Collector *collector, int64_t rounds) {
    const Body *body = collector->body;
    const Listing *listing = &collector->listing;
    if (!tmp_body_listing(&collector->listing, body))
        return false;
    collector->uses = tmp_array(listing->count, sizeof *collector->uses);
    collector->terms = tmp_array(listing->count, sizeof *collector->terms);
    if (!collector->uses || !collector->terms)
        return false;
    count_uses_of(collector, body->outputs, body->output_count);
    for (size_t position = 0; position < listing->count; position++) {
        const Call *call = ts_call(listing->nodes[position]);
        count_uses_of(collector, call->in, (size_t)call->count);
    }
    for (size_t i = 0; i < body->output_count; i++)
        find_terms(collector, i, rounds);
    return true;
}

// ---- The new body

// The sides of the branch that empties a store. Their inputs and outputs are the sum and the store.
static bool build_side(BodyBuilder *builder, Tensor *const *like, bool empties) {
    Tensor *in[1 + STORE_SIZE];
    if (!ts_body_some_inputs(builder, like, NULL, 1 + STORE_SIZE, in))
        return false;
    Tensor **store = in + 1;
    if (empties) {
        Tensor *left = tmp_reshape(store[LEFT], TS_SHAPE(-1, ts_dim(in[0], 0)));
        Tensor *right = tmp_reshape(store[RIGHT], TS_SHAPE(-1, ts_dim(in[0], 1)));
        in[0] = tmp_add(in[0], tmp_convert(ts_tmp(ts_matmul_transposed(left, right, true, false)), ts_type(in[0])));
        for (int i = 0; i < STORE_SIZE; i++)
            store[i] = ts_tmp(ts_zeros_like(store[i]));
    }
    return ts_body_outputs(builder, in, 1 + STORE_SIZE);
}

static Body *side_new(Tensor *const *like, bool empties) {
    BodyBuilder builder;
    if (!ts_body_begin(&builder))
        return NULL;
    bool ok = build_side(&builder, like, empties);
    return ts_body_end(&builder, ok);
}

static Tensor *tmp_stored(Tensor *store, Tensor *count, Tensor *factor, bool transpose) {
    if (transpose)
        factor = ts_tmp(ts_mat_transpose(factor));
    return ts_tmp(ts_with(store, &(Index){.kind = INDEX_TENSOR, .tensor = count}, 1, factor, false));
}

// Stores the factors, and multiplies all that are stored if that fills the store or this is the last round.
static bool collect(Term *term, Tensor *const *factors, Tensor **outputs) {
    Transposes transposes = *(const Transposes *)ts_attrs(term->product);
    Tensor *count = tmp_add(term->store[COUNT], tmp_cast(tmp_int(1), TS_I64));
    Tensor *goes_on = ts_tmp(ts_and(outputs[0], tmp_less(count, tmp_int(term->rounds))));
    Tensor *in[] = {goes_on, outputs[term->sum], count,
                    tmp_stored(term->store[LEFT], term->store[COUNT], factors[0], !transposes.a),
                    tmp_stored(term->store[RIGHT], term->store[COUNT], factors[1], transposes.b)};
    for (size_t i = 0; i < sizeof in / sizeof *in; i++)
        if (!in[i])
            return false;
    Body *waiting = side_new(in + 1, false);
    Body *emptying = waiting ? side_new(in + 1, true) : NULL;
    Tensor **results = ts_tmp_results(ts_apply_branch(waiting, emptying, in));
    ts_body_release(waiting);
    ts_body_release(emptying);
    if (!results)
        return false;
    outputs[term->sum] = results[0];
    for (int i = 0; i < STORE_SIZE; i++)
        term->store[i] = results[1 + i];
    return true;
}

static bool add_store(BodyBuilder *builder, Term *term) {
    const Tensor *product = term->product;
    int64_t inner = inner_length(product);
    term->store[COUNT] = ts_body_input(builder, ts_strong(TS_I64), &ts_scalar_shape);
    for (int axis = 0; axis < 2; axis++) {
        const Shape *shape = TS_SHAPE(term->rounds, inner, ts_dim(product, axis));
        term->store[LEFT + axis] = ts_body_input(builder, ts_strong(product->dtype), shape);
    }
    return term->store[COUNT] && term->store[LEFT] && term->store[RIGHT];
}

static bool add_inputs(BodyBuilder *builder, const Collector *collector, Tensor **inputs) {
    const Body *body = collector->body;
    size_t carried = body->output_count;
    if (!ts_body_some_inputs(builder, body->inputs, NULL, carried, inputs))
        return false;
    for (size_t k = 0; k < collector->term_count; k++)
        if (!add_store(builder, &collector->terms[k]))
            return false;
    return ts_body_some_inputs(builder, body->inputs + carried, NULL, body->input_count - carried, inputs + carried);
}

static bool is_collected(const Collector *collector, const Tensor *addition) {
    for (size_t k = 0; k < collector->term_count; k++)
        if (collector->terms[k].addition == addition)
            return true;
    return false;
}

// The products themselves are copied too, but nothing uses them.
static bool copy_without_terms(const Collector *collector, Tensor **values) {
    const Listing *listing = &collector->listing;
    for (size_t position = 0; position < listing->count; position++) {
        const Tensor *node = listing->nodes[position];
        if (is_collected(collector, node))
            values[position] = ts_tmp_counterpart(listing, values, ts_input(node, 0));
        else if (!values[position])
            values[position] = ts_tmp_copy_of_node(listing, values, node);
        if (!values[position])
            return false;
    }
    return true;
}

static bool build_collecting(BodyBuilder *builder, const Collector *collector) {
    const Body *body = collector->body;
    const Listing *listing = &collector->listing;
    Tensor **inputs = tmp_tensors(body->input_count);
    if (!inputs || !add_inputs(builder, collector, inputs))
        return false;
    Tensor **values = ts_tmp_values(listing, body->inputs, inputs, body->input_count);
    if (!values || !copy_without_terms(collector, values))
        return false;
    Tensor **outputs = ts_tmp_counterparts(listing, values, body->outputs, body->output_count);
    for (size_t k = 0; outputs && k < collector->term_count; k++) {
        Tensor **factors = ts_tmp_counterpart_inputs(listing, values, collector->terms[k].product);
        if (!factors || !collect(&collector->terms[k], factors, outputs))
            return false;
    }
    if (!ts_body_outputs(builder, outputs, body->output_count))
        return false;
    for (size_t k = 0; k < collector->term_count; k++)
        if (!ts_body_outputs(builder, collector->terms[k].store, STORE_SIZE))
            return false;
    return true;
}

Body *ts_collect_products(Body *body, int64_t rounds) {
    Collector collector = {.body = body};
    bool ok = body && survey(&collector, rounds);
    if (ok && collector.term_count == 0)
        return body;
    Body *collecting = NULL;
    BodyBuilder builder;
    if (ok && ts_body_begin(&builder)) {
        ok = build_collecting(&builder, &collector);
        collecting = ts_body_end(&builder, ok);
    }
    ts_body_release(body);
    return collecting;
}
