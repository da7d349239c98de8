// The allocator, dtypes and shapes.
#include <math.h>

#include "tensor/core/half.h"
#include "tensor/core/tensor.h"
#include "tests/unit/test.h"

TEST(blocks_of_every_size_keep_their_contents_when_resized) {
    ts_memory_use_cache();
    enum { BLOCKS = 16 };
    unsigned char *blocks[BLOCKS] = {0};
    size_t sizes[BLOCKS] = {0};
    for (int round = 0; round < 600; round++) {
        int i = (int)test_below(BLOCKS);
        size_t size = (size_t)test_below((int64_t)1 << test_below(22)), kept = size < sizes[i] ? size : sizes[i];
        ASSERT_OK(blocks[i] = ts_realloc(blocks[i], size));
        ck_assert_uint_eq((uintptr_t)blocks[i] % 16, 0);
        ck_assert(kept == 0 || (blocks[i][0] == i && blocks[i][kept - 1] == i));
        memset(blocks[i], i, sizes[i] = size);
    }
    for (int i = 0; i < BLOCKS; i++)
        ts_free(blocks[i]);
}
END_TEST

TEST(a_reused_block_is_zeroed_on_request) {
    ts_memory_use_cache();
    for (size_t size = 100; size < 10000000; size *= 10) {
        ts_free(memset(ts_alloc(size), 1, size));
        char *block = ts_alloc_zeroed(size, 1);
        ck_assert_ptr_null(memchr(block, 1, size));
        ts_free(block);
    }
}
END_TEST

TEST(the_limit_counts_what_is_live) {
    ts_memory_set_limit(10 << 20);
    void *first = ts_alloc(6 << 20);
    ASSERT_FAILS(ts_alloc(6 << 20), "limit of 10 MB");
    ck_assert_int_eq(ts_error_status(), TS_NO_MEMORY);
    ASSERT_FAILS(ts_realloc(first, 11 << 20), "limit");
    ts_free(first);
    ASSERT_OK(first = ts_alloc(6 << 20));
    ts_free(first);
    ASSERT_FAILS(ts_alloc_array(SIZE_MAX / 2, 4), "out of memory");
}
END_TEST

TEST(the_nth_allocation_fails_once) {
    ts_memory_fail_at(2);
    void *blocks[] = {ts_alloc(1), ts_alloc(1), ts_alloc(1)};
    ck_assert_int_eq(!blocks[0] + !blocks[1] + !blocks[2], 1);
    for (int i = 0; i < 3; i++)
        ts_free(blocks[i]);
}
END_TEST

static void assert_promotes(ElementType a, ElementType b, DType dtype, bool weak) {
    ElementType one, other;
    ASSERT_OK(ts_promote_types(a, b, &one) && ts_promote_types(b, a, &other));
    ck_assert_msg(one.dtype == dtype && one.weak == weak && other.dtype == dtype && other.weak == weak,
                  "%s with %s gave %s", ts_dtype_name(a.dtype), ts_dtype_name(b.dtype), ts_dtype_name(one.dtype));
}

TEST(promotion) {
    const DType strong[][3] = {{TS_U8, TS_I8, TS_I16},    {TS_U32, TS_I8, TS_I64},   {TS_U64, TS_I64, TS_F64},
                               {TS_U16, TS_I32, TS_I32},  {TS_I64, TS_F16, TS_F16},  {TS_F16, TS_BF16, TS_F32},
                               {TS_F64, TS_C64, TS_C128}, {TS_BOOL, TS_U16, TS_U16}, {TS_U16, TS_F16, TS_F32}};
    for (size_t i = 0; i < sizeof strong / sizeof *strong; i++)
        assert_promotes(ts_strong(strong[i][0]), ts_strong(strong[i][1]), strong[i][2], false);
    const ElementType integer = {TS_I64, true}, real = {TS_F64, true}, complex = {TS_C128, true};
    assert_promotes(integer, real, TS_F64, true);
    assert_promotes(integer, ts_strong(TS_U8), TS_U8, false);
    assert_promotes(real, ts_strong(TS_BF16), TS_BF16, false);
    assert_promotes(real, ts_strong(TS_I16), TS_F32, false);
    assert_promotes(real, ts_strong(TS_I32), TS_F64, true);
    assert_promotes(complex, ts_strong(TS_F32), TS_C64, false);
}
END_TEST

TEST(every_half_survives_f32_and_midpoints_round_to_even) {
    for (uint32_t half = 0; half < 0x7c00; half++) {
        float low = ts_f16_to_f32((uint16_t)half), high = half == 0x7bff ? 65536 : ts_f16_to_f32((uint16_t)(half + 1));
        double middle = ((double)low + high) / 2;
        uint16_t above;
        ts_store_f64(TS_F16, &above, nextafter(middle, INFINITY));
        if (ts_f32_to_f16(-low) != (half | 0x8000) || ts_f32_to_f16((float)middle) != half + half % 2 ||
            above != half + 1)
            ck_abort_msg("f16 0x%x", half);
    }
    ck_assert(isnan(ts_f16_to_f32(ts_f32_to_f16(NAN))) && isnan(ts_bf16_to_f32(ts_f32_to_bf16(NAN))));
    ck_assert_float_eq(ts_bf16_to_f32(ts_f32_to_bf16(257)), 256);
    ck_assert_float_eq(ts_bf16_to_f32(ts_f32_to_bf16(259)), 260);
}
END_TEST

TEST(shapes_broadcast_and_are_checked) {
    Shape shape = *TS_SHAPE(3, 1);
    ASSERT_OK(ts_shape_broadcast(&shape, TS_SHAPE(2, 1, 0), &shape));
    ck_assert_str_eq(TS_SHOW(&shape), "[2, 3, 0]");
    ASSERT_FAILS(ts_shape_broadcast(TS_SHAPE(2, 3), TS_SHAPE(4), &shape), "[2, 3] and [4]");
    ASSERT_FAILS(ts_new(ts_strong(TS_U8), TS_SHAPE(2, -1)), "negative");
    ASSERT_FAILS(ts_new(ts_strong(TS_U8), TS_SHAPE(INT64_MAX / 2, 0, 4)), "too many elements");
}
END_TEST
