#include "tensor/graph/narrowing.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tensor/core/precision.h"
#include "tensor/graph/placeholder.h"

enum {
    // The search ends after this many numbers that lose digits, but have more than the text had.
    MAX_COMPUTED = 64,
    // A sum or a product of decimals is one too. With more digits than this, it cannot be told from any other double.
    MAX_COMPUTED_DIGITS = 13,
    MAX_EXAMPLE_NODES = 32,
    MAX_EXAMPLE_INPUTS = 16,
};

// Whether rounding a number to `after` changes a decimal digit that it has: it does not, if the number is a multiple of
// a power of ten that is at least twice the error. 5.1 is one, though no float holds it.
static bool loses_digits(double before, double after) {
    if (before == after || !isfinite(before))
        return false;
    if (isinf(after) || after == 0)
        return true;
    double span = 1.999 * fabs(after - before); // A little under twice, since a tie may have been printed either way.
    double unit = __builtin_powi(10, (int)floor(ilogb(span) * (M_LN2 / M_LN10)));
    while (unit <= span)
        unit *= 10;
    double units = before / unit;
    double rounding = 32 * DBL_EPSILON * fabs(units); // of the number itself, and of the power
    return fabs(units - nearbyint(units)) > rounding;
}

static double rounded_to(double number, int digits) {
    char text[2 * DBL_DECIMAL_DIG];
    snprintf(text, sizeof text, "%.*e", (int)ts_min(digits, DBL_DECIMAL_DIG) - 1, number);
    return strtod(text, NULL);
}

// Sets what an element becomes, and says whether it loses digits.
static bool examine(const void *element, LostDigits *loss) {
    double narrow;
    double before = ts_load_f64(loss->from, element);
    ts_store_f64(loss->to, &narrow, before);
    loss->after = ts_load_f64(loss->to, &narrow);
    if (loss->from == TS_I64) {
        loss->before.integer = *(const int64_t *)element;
        return loss->after != before || ts_load_i64(TS_F64, &before) != loss->before.integer;
    }
    loss->before.real = before;
    return loses_digits(before, loss->after);
}

// Finds a loss that matters: of a number that the text could have had, or among numbers that are mostly exact decimals.
// The endless digits of a quotient were never in the text.
static bool find_loss(const Tensor *x, int text_digits, LostDigits *loss) {
    LostDigits next = *loss;
    int computed = 0;
    int decimals = 0;
    for (int64_t i = 0; i < x->size && computed < MAX_COMPUTED; i++) {
        const char *element = x->contiguous ? x->data + i * (int64_t)sizeof(double) : ts_element(x, i);
        if (!examine(element, &next))
            continue;
        double number = ts_load_f64(x->dtype, element);
        if (rounded_to(number, text_digits) == number) {
            *loss = next;
            return true;
        }
        computed++;
        bool is_decimal = fabs(rounded_to(number, MAX_COMPUTED_DIGITS) - number) <= 2 * DBL_EPSILON * fabs(number);
        if (is_decimal && decimals++ == 0)
            *loss = next;
    }
    return 2 * decimals > computed;
}

// What a symbolic tensor would be if its placeholders had their examples' values, or NULL if that cannot be had
// cheaply.
static Tensor *tmp_example(Tensor *x, int *nodes_left) {
    if (!x->symbolic)
        return x;
    const PlaceholderInfo *info = ts_placeholder_info(x);
    if (info)
        return info->example ? tmp_example(info->example, nodes_left) : NULL;
    Call call = *ts_call(x);
    if (--*nodes_left < 0 || call.count > MAX_EXAMPLE_INPUTS || x->is_tuple)
        return NULL;
    Tensor *inputs[MAX_EXAMPLE_INPUTS];
    for (int i = 0; i < call.count; i++) {
        inputs[i] = tmp_example(call.in[i], nodes_left);
        if (!inputs[i])
            return NULL;
    }
    call.in = inputs;
    return ts_tmp(ts_apply_like(&call, x, false));
}

static bool may_lose_digits(const Tensor *x, DType dtype) {
    if (x->dtype != TS_I64 && x->dtype != TS_F64)
        return false;
    return ts_is_half(dtype) || (dtype == TS_F32 && x->text_digits > FLT_DIG);
}

void ts_note_narrowing(Tensor *x, DType dtype) {
    assert(x->text_digits > 0 && x->weak);
    PrecisionHost *host = ts_precision_host;
    LostDigits loss = {.from = x->dtype, .to = ts_real_dtype(dtype)};
    // A formula goes on after one of its steps has failed, and that error must stay.
    if (!host || ts_error_status() != TS_OK || !may_lose_digits(x, loss.to))
        return;
    if (!host->wants_examined(host, x->size))
        return;
    TmpMark mark = ts_tmp_mark();
    Tensor *values = tmp_example(x, &(int){MAX_EXAMPLE_NODES});
    // If the values cannot be computed, the operation that needs them will say so.
    if (!ts_force(values))
        ts_error_clear();
    else if (find_loss(values, x->text_digits, &loss))
        host->warn(host, &loss);
    ts_tmp_end(mark, NULL);
}
