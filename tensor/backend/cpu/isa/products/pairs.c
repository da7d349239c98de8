// Products of two bf16 matrices by AVX512-BF16, which does twice the work of a multiply-add in the same time.
//
// Its instruction multiplies *pairs* of elements that are neighbours along the depth, and adds both products to an f32.
// A pair is as large as an f32, so the packed method serves unchanged, on a product of half the depth.
//
// The instruction takes subnormal numbers for zero, in its operands and in its sums. So it gets only the blocks where
// that cannot happen: those with no element below 2^-55 in magnitude, other than 0. A bf16 has 8 significant bits, so
// each element is then a multiple of 2^-62, and each product and each sum of products a multiple of 2^-124.
#include "tensor/backend/cpu/isa/products/loops.h"

#if VECTOR_BYTES == 64

enum { MIN_PAIRED_DEPTH = 32, BF16_BYTES = 2, PAIR_BYTES = 4 };

// The bits of 2^-55.
enum { LEAST_MAGNITUDE = (127 - 55) << 7 };

// In assembly, since the rest of this build must run without the feature.
ALWAYS_INLINE VecF32 add_pair_products(VecF32 x, VecF32 y, VecF32 sum) {
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
    return sum;
}

#define load_pairs load_f32
#define MULTIPLY_ADD add_pair_products
#define REAL_BITS 32
#define STORED_BYTES PAIR_BYTES
#define K(name) name##_pairs
#include "tensor/backend/cpu/isa/products/tiles.inc"

// For contiguous rows, of which each is paired with the one that lies halfway to the next.
static void pack_zipped(Panels to, Factor x, int64_t rows, int64_t columns) {
    assert(x.column == BF16_BYTES);
    const int64_t second = x.row / 2;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j += LANES) {
            const char *from = x.data + i * x.row + j * BF16_BYTES;
            int64_t count = ts_min(LANES, columns - j);
            fetch_early(from, ROWS_AHEAD * x.row);
            fetch_early(from + second, ROWS_AHEAD * x.row);
            VecU32 low = spread_halves(load_halves(from, count));
            VecU32 high = spread_halves(load_halves(from + second, count));
            f32_store((void *)(packed_column(to, j * PAIR_BYTES) + i * to.row), (VecF32)(low | high << 16));
        }
    }
}

static void pack_pairs(Panels to, Factor x, int64_t rows, int64_t columns) {
    ISA_FAMILY(factor_types).f32[STORED_AS_RESULT].pack(to, x, rows, columns);
}

static const FactorLoops pair_loops = {.bytes = PAIR_BYTES, .pack = pack_pairs, .tiles = tiles_pairs};
static const FactorLoops zipped_loops = {.bytes = BF16_BYTES, .pack = pack_zipped};

static bool has_tiny_in_rows(Factor x, int64_t rows, int64_t columns) {
    enum { PER_VECTOR = VECTOR_BYTES / BF16_BYTES };
    // The magnitudes are doubled to lose the sign, and lessened by 1, which makes that of 0 the greatest.
    __m512i least = _mm512_set1_epi16(-1);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < columns; j += PER_VECTOR) {
            const char *from = x.data + i * x.row + j * BF16_BYTES;
            fetch_early(from, ROWS_AHEAD * x.row);
            __m512i bits = _mm512_maskz_loadu_epi16(_bzhi_u32(~0U, (unsigned)ts_min(PER_VECTOR, columns - j)), from);
            least = _mm512_min_epu16(least, _mm512_sub_epi16(_mm512_add_epi16(bits, bits), _mm512_set1_epi16(1)));
        }
    }
    return _mm512_cmplt_epu16_mask(least, _mm512_set1_epi16(2 * LEAST_MAGNITUDE - 1)) != 0;
}

static bool has_tiny(Factor x, int64_t rows, int64_t columns) {
    if (x.column == BF16_BYTES)
        return has_tiny_in_rows(x, rows, columns);
    return has_tiny_in_rows(factor_transposed(x), columns, rows);
}

static const FactorLoops *loops_for(int64_t depth_stride) {
    if (depth_stride == BF16_BYTES)
        return &pair_loops;
    return &zipped_loops;
}

static void take_in_pairs(GemmBlock *block) {
    assert(block->k % 2 == 0);
    block->a_loops = loops_for(block->a.column);
    block->b_loops = loops_for(block->b.row);
    block->real_loops = &pair_loops;
    block->a.column *= 2;
    block->b.row *= 2;
    block->k /= 2;
}

void ISA_FAMILY(multiply_pairs)(const GemmBlock *whole) {
    enum { WIDTH = BLOCK_BYTES / BLOCK_DEPTH / PAIR_BYTES };
    const int64_t pairs = whole->k / 2;
    const int64_t depth = 2 * ts_even_piece(pairs, BLOCK_DEPTH);
    for (int64_t j = 0; j < whole->n; j += WIDTH) {
        for (int64_t p = 0; p < 2 * pairs; p += depth) {
            GemmBlock block = part_of(whole, 0, j, p, whole->m, WIDTH, ts_min(depth, 2 * pairs - p));
            if (!has_tiny(block.a, block.m, block.k) && !has_tiny(block.b, block.k, block.n))
                take_in_pairs(&block);
            ISA_FAMILY(multiply_packed)(&block);
        }
    }
    if (whole->k % 2) {
        GemmBlock last = part_of(whole, 0, 0, whole->k - 1, whole->m, whole->n, 1);
        ISA_FAMILY(multiply_packed)(&last);
    }
}

// Intel's processors issue the instruction too seldom to gain by it.
bool ISA_FAMILY(suits_pairs)(const Gemm *g) {
    if (g->a_storage != STORED_AS_BF16 || g->b_storage != STORED_AS_BF16 || g->k < MIN_PAIRED_DEPTH)
        return false;
    bool has_lines = (g->a.row == 1 || g->a.column == 1) && (g->b.row == 1 || g->b.column == 1);
    return has_lines && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd");
}

#else

void ISA_FAMILY(multiply_pairs)(const GemmBlock *whole) {
    ISA_FAMILY(multiply_packed)(whole);
}

bool ISA_FAMILY(suits_pairs)(const Gemm *g) {
    (void)g;
    return false;
}

#endif
