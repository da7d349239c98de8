// The table is computed on first need, which takes some microseconds, so that no page of constants has to be trusted.
#include "tensor/formats/text/powers.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

// Its limbs go from the least significant up. Powers of five have the same leading bits as those of ten, and the
// largest one needed has 795 bits, so this leaves 128 exact bits in both directions.
enum { LIMBS = 32, LIMB_BITS = 32, LEADING_LIMBS = 4 };
typedef struct {
    uint32_t limb[LIMBS];
} BigInteger;

static Uint128 table[TS_MAX_POWER - TS_MIN_POWER + 1];
static atomic_bool ready;

static void multiply_by_five(BigInteger *big) {
    uint64_t carry = 0;
    for (int i = 0; i < LIMBS; i++) {
        carry += (uint64_t)big->limb[i] * 5;
        big->limb[i] = (uint32_t)carry;
        carry >>= LIMB_BITS;
    }
}

static void divide_by_five(BigInteger *big) {
    uint64_t rest = 0;
    for (int i = LIMBS - 1; i >= 0; i--) {
        rest = rest << LIMB_BITS | big->limb[i];
        big->limb[i] = (uint32_t)(rest / 5);
        rest %= 5;
    }
}

static Uint128 leading_bits(const BigInteger *big) {
    int top = LIMBS - 1;
    while (!big->limb[top])
        top--;
    Uint128 bits = 0;
    for (int i = 0; i < LEADING_LIMBS; i++)
        bits = bits << LIMB_BITS | big->limb[top - i];
    int shift = __builtin_clz(big->limb[top]);
    return bits << shift | (uint64_t)big->limb[top - LEADING_LIMBS] >> (LIMB_BITS - shift);
}

static void fill_table(void) {
    // Both start as a power of two: one with room to grow, and one with room to shrink.
    BigInteger rising = {.limb[LEADING_LIMBS] = 1};
    BigInteger falling = {.limb[LIMBS - 1] = UINT32_C(1) << (LIMB_BITS - 1)};
    for (int exponent = 0; exponent <= TS_MAX_POWER; exponent++) {
        table[exponent - TS_MIN_POWER] = leading_bits(&rising);
        multiply_by_five(&rising);
    }
    for (int exponent = -1; exponent >= TS_MIN_POWER; exponent--) {
        divide_by_five(&falling);
        table[exponent - TS_MIN_POWER] = leading_bits(&falling);
    }
    atomic_store_explicit(&ready, true, memory_order_release);
}

Uint128 ts_power_of_ten(int exponent) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    assert(exponent >= TS_MIN_POWER && exponent <= TS_MAX_POWER);
    if (!atomic_load_explicit(&ready, memory_order_acquire))
        pthread_once(&once, fill_table);
    return table[exponent - TS_MIN_POWER];
}
