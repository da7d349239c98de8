// Powers of ten to 128 bits, which reading and writing floats share.
#ifndef TENSOR_FORMATS_TEXT_POWERS_H
#define TENSOR_FORMATS_TEXT_POWERS_H

__extension__ typedef unsigned __int128 Uint128;

enum { TS_MIN_POWER = -342, TS_MAX_POWER = 324 };

// The leading 128 bits of 10^exponent, rounded down.
Uint128 ts_power_of_ten(int exponent);

// floor(log2(10^exponent)), which places those bits. The constant is log2(10) in fixed point.
static inline int ts_log2_power_of_ten(int exponent) {
    return (exponent * 1741647) >> 19;
}

#endif
