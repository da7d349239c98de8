// Joining the sides of a fork. The values are walked twice: to list the node's outputs, and to put in its results.
#include "interpreter/trace/fork.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/tuple.h"
#include "tensor/control/control.h"

// What each side gives for one result, or NULL where that will not be read.
typedef struct {
    Tensor *sides[SIDE_COUNT];
} Output;

enum { NO_OUTPUT = -1 };

typedef struct {
    Fork *fork;
    Output *outputs;
    size_t output_count, output_capacity;
    int64_t *chosen; // for each leaf that differs, its output
    size_t chosen_count, chosen_capacity;
    Tensor **results; // NULL in the first walk
    size_t next_chosen;

    bool may_share; // the leaves that are being walked may use the outputs of others
    int live_side;  // of a value that is DEAD on the other
} Join;

static const Tensor *either_side(const Output *output) {
    return output->sides[SIDE_TRUE] ? output->sides[SIDE_TRUE] : output->sides[SIDE_FALSE];
}

static const Tensor *before_updates(const Tensor *x) {
    while (x->symbolic && (ts_call(x)->op->updates || ts_call(x)->op->identity) && ts_call(x)->count > 0)
        x = ts_input(x, 0);
    return x;
}

// How well an output would serve for another too: 0 if it cannot, and most if they are the same array.
static int fitness(const Output *known, const Output *wanted) {
    const Tensor *x = either_side(known);
    const Tensor *y = either_side(wanted);
    if (x->dtype != y->dtype || x->weak != y->weak || !ts_shape_equal(&x->shape, &y->shape))
        return 0;
    int fit = before_updates(x) == before_updates(y) ? 2 : 1;
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (!known->sides[side] || !wanted->sides[side])
            continue;
        if (known->sides[side] != wanted->sides[side])
            return 0;
        fit = 3;
    }
    return fit;
}

static int64_t share_output(Join *join, const Output *wanted) {
    if (!join->may_share || ts_rank(either_side(wanted)) == 0)
        return NO_OUTPUT;
    int64_t best = NO_OUTPUT;
    int best_fit = 0;
    for (size_t i = 0; i < join->output_count; i++) {
        int fit = fitness(&join->outputs[i], wanted);
        best = fit > best_fit ? (int64_t)i : best;
        best_fit = (int)ts_max(best_fit, fit);
    }
    for (int side = 0; best != NO_OUTPUT && side < SIDE_COUNT; side++)
        if (!join->outputs[best].sides[side] && wanted->sides[side])
            join->outputs[best].sides[side] = ts_retain(wanted->sides[side]);
    return best;
}

// Borrows the tensors. Unless `is_needed`, the leaf can also stay as it is.
static bool choose_output(Join *join, Output wanted, bool is_needed) {
    if (!ts_reserve(&join->chosen, &join->chosen_capacity, join->chosen_count + 1, sizeof *join->chosen))
        return false;
    int64_t *chosen = &join->chosen[join->chosen_count++];
    *chosen = share_output(join, &wanted);
    if (*chosen != NO_OUTPUT || !is_needed)
        return true;
    if (!ts_reserve(&join->outputs, &join->output_capacity, join->output_count + 1, sizeof *join->outputs))
        return false;
    *chosen = (int64_t)join->output_count++;
    for (int side = 0; side < SIDE_COUNT; side++)
        join->outputs[*chosen].sides[side] = wanted.sides[side] ? ts_retain(wanted.sides[side]) : NULL;
    return true;
}

static Value take_result(Join *join, Value leaf) {
    int64_t chosen = join->chosen[join->next_chosen++];
    return chosen == NO_OUTPUT ? value_retain(leaf) : value_tensor(ts_retain(join->results[chosen]));
}

// What was made inside the side has to come out through the node.
static Value join_one_sided(void *context, Value leaf) {
    Join *join = context;
    if (!value_is_symbolic(leaf))
        return value_retain(leaf);
    if (join->results)
        return take_result(join, leaf);
    bool is_new = value_is_traced_since(leaf, join->fork->sides[SIDE_TRUE].trace.start_serial);
    if (is_new && !value_is_numeric(leaf)) {
        ts_error_set(TS_DECLINED, "it computes strings");
        return FAILED;
    }
    Output wanted = {{NULL}};
    wanted.sides[join->live_side] = leaf.as.tensor;
    return choose_output(join, wanted, is_new) ? value_retain(leaf) : FAILED;
}

// It could hold tensors of its side, which nothing can replace.
static Value refuse_opaque(void *context, Value leaf) {
    const Join *join = context;
    if (!value_hides_tensors_since(leaf, join->fork->sides[SIDE_TRUE].trace.start_serial))
        return join_one_sided(context, leaf);
    ts_error_set(TS_DECLINED, "only one side of a branch on data leaves %s", VALUE_DESCRIBE(leaf));
    return FAILED;
}

static Tensor *tmp_of_type(const Join *join, Value leaf, ElementType type) {
    Tensor *x = tmp_tensor_of(value_retain(leaf));
    Tracer *tracer = vm_tracer(join->fork->vm);
    tracer->blurred |= x && x->dtype != type.dtype;
    tracer->narrowings += x && x->symbolic && !ts_placeholder_info(x) && leaf_is_narrowed_by(leaf, type.dtype);
    return ts_tmp(leaf_to_tensor(leaf, type));
}

static Value join_pair(void *context, Value if_true, Value if_false) {
    Join *join = context;
    if (value_is_dead(if_true) || value_is_dead(if_false)) {
        join->live_side = value_is_dead(if_false) ? SIDE_TRUE : SIDE_FALSE;
        return parts_map(join->live_side == SIDE_TRUE ? if_true : if_false, refuse_opaque, join);
    }
    if (leaves_are_equal(if_true, if_false))
        return value_retain(if_true);
    if (join->results)
        return take_result(join, if_true);
    ElementType type;
    if (!leaves_share_type(if_true, if_false, &type)) {
        ts_error_set(TS_DECLINED, "a branch on data leaves %s on one side and %s on the other", VALUE_DESCRIBE(if_true),
                     VALUE_DESCRIBE(if_false));
        return FAILED;
    }
    TmpMark mark = ts_tmp_mark();
    Output wanted = {{tmp_of_type(join, if_true, type), tmp_of_type(join, if_false, type)}};
    bool ok = wanted.sides[SIDE_TRUE] && wanted.sides[SIDE_FALSE] && choose_output(join, wanted, true);
    ts_tmp_end(mark, NULL);
    return ok ? value_retain(if_true) : FAILED;
}

// One walk, which gives a tuple of the world, the state and the result.
static Value join_all(Join *join, const ForkValues *values) {
    const ForkSide *sides = join->fork->sides;
    join->may_share = false;
    Value world = parts_zip(sides[SIDE_TRUE].world, sides[SIDE_FALSE].world, false, join_pair, join);
    if (value_failed(world))
        return FAILED;
    Value state = parts_zip(values[SIDE_TRUE].state, values[SIDE_FALSE].state, false, join_pair, join);
    if (value_failed(state))
        return value_abandon(world);
    join->may_share = true;
    return TUPLE_OF(world, state,
                    parts_zip(values[SIDE_TRUE].result, values[SIDE_FALSE].result, false, join_pair, join));
}

static bool list_side(const Join *join, int side, TensorList *list) {
    for (size_t i = 0; i < join->output_count; i++) {
        Tensor *x = join->outputs[i].sides[side];
        const Tensor *like = either_side(&join->outputs[i]);
        if (!tensor_list_add(list, x ? ts_retain(x) : ts_unset(ts_type(like), &like->shape)))
            return false;
    }
    return true;
}

static bool make_node(const Join *join, Tensor **results) {
    const ForkSide *sides = join->fork->sides;
    if (join->output_count == 0 && sides[0].trace.fallible_count == 0 && sides[1].trace.fallible_count == 0)
        return true;
    TensorList outputs[SIDE_COUNT] = {{0}};
    Graph graphs[SIDE_COUNT];
    bool ok = true;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ok = ok && list_side(join, side, &outputs[side]);
        graphs[side] = (Graph){NULL, outputs[side].items, 0, outputs[side].count, &sides[side].trace};
    }
    ok = ok && ts_branch(join->fork->condition, &graphs[SIDE_TRUE], &graphs[SIDE_FALSE], results);
    for (int side = 0; side < SIDE_COUNT; side++)
        tensor_list_free(&outputs[side]);
    return ok;
}

static Value join_through_node(Fork *fork, const ForkValues *values) {
    Join join = {.fork = fork};
    Value joined = join_all(&join, values);
    if (!value_failed(joined)) {
        value_replace(&joined, FAILED);
        join.results = ts_alloc_array(join.output_count, sizeof(Tensor *));
    }
    if (join.results && make_node(&join, join.results)) {
        joined = join_all(&join, values);
        ts_release_all(join.results, join.output_count);
    }
    for (size_t i = 0; i < join.output_count; i++)
        ts_release_all(join.outputs[i].sides, SIDE_COUNT);
    ts_free(join.results);
    ts_free(join.outputs);
    ts_free(join.chosen);
    return joined;
}

bool fork_join(Fork *fork, const ForkValues *values, ForkValues *joined) {
    if (!tracer_forget_variables(vm_tracer(fork->vm), fork->variable_count))
        return ts_decline("a variable that is made in a branch on data outlives it");
    Value all = join_through_node(fork, values);
    if (value_failed(all))
        return false;
    const Value *items = all.as.tuple->items;
    world_install(fork->vm, items[0]);
    *joined = (ForkValues){value_retain(items[1]), value_retain(items[2])};
    value_release(all);
    return true;
}
