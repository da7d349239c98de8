// Random selections from strided tensors, against a loop that follows the definition element by element.
#include "tensor/ops/index/selection.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"
#include "tests/unit/test.h"

static const DType dtypes[] = {TS_U8, TS_I16, TS_F16, TS_F32, TS_I64, TS_F64, TS_C128};

typedef struct {
    Tensor *x, *keys[TS_MAX_RANK];
    Selection selection;
} Example;

static Tensor *known(Tensor *result) {
    ASSERT_OK(ts_force(ts_tmp(result)));
    return result;
}

// Whole numbers from `low` up to `high`, in a layout that is sometimes reversed or transposed.
static Tensor *draw_tensor(DType dtype, const Shape *shape, int64_t low, int64_t high) {
    Shape stored = *shape;
    bool transposed = shape->rank > 1 && test_below(3) == 0;
    for (int i = 1; transposed && i <= 2; i++)
        stored.dim[shape->rank - i] = shape->dim[shape->rank - 3 + i];
    Tensor *x = known(ts_new(ts_strong(dtype), &stored));
    for (int64_t i = 0; i < x->size; i++)
        ts_store_i64(dtype, ts_element(x, i), low + test_below(high - low));
    x = transposed ? known(ts_mat_transpose(x)) : x;
    return test_below(3) ? x : known(ts_flip(x, (Axes)test_random()));
}

// A shape that broadcasts to the first `rank` axes of another.
static Shape draw_narrower(const Shape *shape, int rank) {
    Shape narrower = {0};
    for (int i = test_below(4) ? 0 : (int)test_below(rank + 1); i < rank; i++)
        narrower.dim[narrower.rank++] = test_below(4) ? shape->dim[i] : 1;
    return narrower;
}

// Each axis of the whole is keyed, or sliced forwards or backwards. The keyed axes of the part go anywhere.
static void draw_example(Example *example, int64_t longest) {
    Shape whole = {.rank = 1 + (int)test_below(3)}, keyed = *TS_SHAPE(1 + test_below(3), 1 + test_below(longest));
    Selection *selection = &example->selection;
    ts_selection_init(selection);
    int keyed_at = (int)test_below(whole.rank);
    for (int axis = 0; axis < whole.rank; axis++) {
        int64_t length = whole.dim[axis] = 1 + test_below(longest), step = 1 + test_below(3) / 2;
        if (axis == keyed_at)
            ts_selection_add_keyed(selection, &keyed, keyed.rank);
        if (test_below(2)) {
            selection->key_axis[selection->key_count++] = (uint8_t)axis;
            continue;
        }
        bool backwards = test_below(4) == 0;
        selection->start[axis] = backwards ? length - 1 : 0;
        ts_selection_add(selection, ts_pieces(length, step), 1U << axis, backwards ? -step : step);
    }
    example->x = draw_tensor(dtypes[test_below(sizeof dtypes / sizeof dtypes[0])], &whole, 0, 50);
    for (int k = 0; k < selection->key_count; k++) {
        Shape shape = draw_narrower(&selection->shape, selection->key_rank);
        int64_t length = whole.dim[selection->key_axis[k]];
        example->keys[k] = draw_tensor(TS_I64, &shape, -length, length);
    }
}

// The element of a tensor that is broadcast against the first `rank` axes of the part.
static int64_t number_at(const Tensor *x, const int64_t *place, int rank) {
    int64_t position = 0;
    for (int i = 0; i < ts_rank(x); i++)
        position = position * ts_dim(x, i) + place[rank - ts_rank(x) + i] % ts_dim(x, i);
    return ts_load_i64(x->dtype, ts_element(x, position));
}

// Sets the place of the part's element number `at`, and gives its row-major position in the whole.
static int64_t locate(const Example *example, int64_t at, int64_t *place) {
    const Selection *selection = &example->selection;
    for (int i = selection->shape.rank - 1; i >= 0; i--) {
        place[i] = at % selection->shape.dim[i];
        at /= selection->shape.dim[i];
    }
    int64_t position = 0;
    for (int axis = 0; axis < ts_rank(example->x); axis++) {
        int64_t length = ts_dim(example->x, axis), index = selection->start[axis];
        for (int i = 0; i < selection->shape.rank; i++)
            index += (selection->source[i] >> axis & 1) * selection->step[i] * place[i];
        for (int k = 0; k < selection->key_count; k++)
            if (selection->key_axis[k] == axis)
                index += (number_at(example->keys[k], place, selection->key_rank) + length) % length;
        position = position * length + index;
    }
    return position;
}

static bool picks_rightly(const Example *example) {
    const Tensor *x = example->x, *part = known(ts_pick(example->x, &example->selection, example->keys));
    int64_t place[TS_MAX_RANK];
    for (int64_t i = 0; i < part->size; i++)
        if (memcmp(ts_element(part, i), ts_element(x, locate(example, i, place)), (size_t)ts_dtype_size(x->dtype)) != 0)
            return false;
    return ts_shape_equal(&part->shape, &example->selection.shape);
}

static bool writes_rightly(const Example *example, bool adds) {
    const Shape *part = &example->selection.shape;
    Tensor *x = example->x, *expected = known(ts_new(ts_type(x), &x->shape));
    Shape shape = draw_narrower(part, part->rank);
    Tensor *value = draw_tensor(x->dtype, &shape, 0, adds ? 3 : 50);
    const Tensor *actual = known((adds ? ts_put_add : ts_put)(x, &example->selection, example->keys, value, false));
    ts_copy_out(expected->data, x);
    int64_t place[TS_MAX_RANK];
    for (int64_t i = 0; i < ts_shape_product(part, 0, part->rank); i++) {
        char *element = ts_element(expected, locate(example, i, place));
        ts_store_i64(x->dtype, element,
                     (adds ? ts_load_i64(x->dtype, element) : 0) + number_at(value, place, part->rank));
    }
    return memcmp(actual->data, expected->data, ts_bytes(x)) == 0;
}

static void check_examples(int count, int64_t longest) {
    for (int i = 0; i < count; i++) {
        TmpMark mark = ts_tmp_mark();
        Example example;
        draw_example(&example, longest);
        ck_assert_msg(picks_rightly(&example), "reading example %d", i);
        ck_assert_msg(writes_rightly(&example, false), "writing example %d", i);
        ck_assert_msg(writes_rightly(&example, true), "adding example %d", i);
        ts_tmp_end(mark, NULL);
    }
}

TEST(small_selections_follow_the_definition) {
    check_examples(1000, 6);
}
END_TEST

TEST(selections_of_many_blocks_and_tasks_follow_the_definition) {
    check_examples(60, 48);
}
END_TEST

static void check_example(const Example *example) {
    ck_assert(picks_rightly(example));
    ck_assert(writes_rightly(example, false));
    ck_assert(writes_rightly(example, true));
}

// `take_along` the last axis: lines are looked up in rows, and each row is a slab of the totals.
TEST(each_row_has_positions_of_its_own) {
    for (int trial = 0; trial < 28; trial++) {
        TmpMark mark = ts_tmp_mark();
        int64_t rows = 2 + test_below(200), length = 1 + test_below(70), count = 1 + test_below(70);
        Example example = {.x = draw_tensor(dtypes[trial % 7], TS_SHAPE(rows, length), 0, 50),
                           .keys = {draw_tensor(TS_I64, TS_SHAPE(rows, count), -length, length)}};
        if (trial % 2 && rows * count >= MIN_NARROW_KEY_SIZE)
            example.keys[0] = known(ts_cast(example.keys[0], TS_I32));
        ts_selection_init(&example.selection);
        ts_selection_keep(&example.selection, &example.x->shape, 0, 1);
        ts_selection_add_keyed(&example.selection, TS_SHAPE(count), 1);
        example.selection.key_count = 1;
        example.selection.key_axis[0] = 1;
        check_example(&example);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

// Many rows are shared out by where they go, and a very long one is cut into pieces.
TEST(many_rows_and_long_rows) {
    const int64_t cases[][3] = {{3000, 24, 4000}, {2, 70000, 2}};
    for (int i = 0; i < 2; i++) {
        TmpMark mark = ts_tmp_mark();
        int64_t rows = cases[i][0];
        Example example = {.x = draw_tensor(i ? TS_C128 : TS_F32, TS_SHAPE(rows, cases[i][1]), 0, 50),
                           .keys = {draw_tensor(TS_I64, TS_SHAPE(cases[i][2]), -rows, rows)}};
        ts_selection_init(&example.selection);
        ts_selection_add_keyed(&example.selection, &example.keys[0]->shape, 1);
        ts_selection_keep(&example.selection, &example.x->shape, 1, 2);
        example.selection.key_count = 1;
        check_example(&example);
        ts_tmp_end(mark, NULL);
    }
}
END_TEST

TEST(a_moved_tensor_is_overwritten_only_if_nothing_else_holds_it) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = known(ts_zeros(ts_strong(TS_F32), TS_SHAPE(1000))), *one = known(ts_int(1));
    const Index third = {.kind = INDEX_POSITION, .start = 3};
    Tensor *view = ts_slice(x, 0, 0, 5, 1);
    ck_assert(known(ts_with(x, &third, 1, one, true))->data != x->data);
    ts_release(view);
    ck_assert(known(ts_with(x, &third, 1, one, false))->data != x->data);
    ck_assert(((const float *)x->data)[3] == 0);
    ck_assert(known(ts_with(x, &third, 1, one, true))->data == x->data);
    ck_assert(((const float *)x->data)[3] == 1);
    ts_tmp_end(mark, NULL);
}
END_TEST

TEST(a_failed_update_changes_nothing) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = known(ts_zeros(ts_strong(TS_I64), TS_SHAPE(4)));
    const Index past_the_end = {.kind = INDEX_TENSOR, .tensor = known(ts_range(0, 5, 1))};
    ASSERT_FAILS(ts_with(x, &past_the_end, 1, known(ts_int(1)), true), "index 4 is out of range");
    ck_assert(memcmp(x->data, (const int64_t[4]){0}, ts_bytes(x)) == 0);
    ts_tmp_end(mark, NULL);
}
END_TEST
