// The loops of a scan, for elements of type Element that accumulate in an Accumulator. R(name) names the functions.

ALWAYS_INLINE void R(rows_abreast)(ScanBundle bundle, int64_t at, int rows, bool has_factors, bool has_terms) {
    Element *out = bundle.out;
    const Element *factors = bundle.factors;
    const Element *terms = bundle.terms;
    const Element *first = has_terms ? terms : factors;
    Accumulator state[ROWS_ABREAST];
#pragma GCC unroll 4
    for (int row = 0; row < rows; row++) {
        state[row] = first[at + row * bundle.length];
        out[at + row * bundle.length] = first[at + row * bundle.length];
    }
    for (int64_t i = 1; i < bundle.length && may_go_on(i); i++) {
        at += bundle.step;
#pragma GCC unroll 4
        for (int row = 0; row < rows; row++) {
            if (has_factors)
                state[row] *= factors[at + row * bundle.length];
            if (has_terms)
                state[row] += terms[at + row * bundle.length];
            out[at + row * bundle.length] = (Element)state[row];
        }
    }
}

ALWAYS_INLINE void R(rows_of)(ScanBundle bundle, bool has_factors, bool has_terms) {
    int64_t row = 0;
    for (; row + ROWS_ABREAST <= bundle.width; row += ROWS_ABREAST)
        R(rows_abreast)(bundle, bundle.start + row * bundle.length, ROWS_ABREAST, has_factors, has_terms);
    for (; row < bundle.width; row++)
        R(rows_abreast)(bundle, bundle.start + row * bundle.length, 1, has_factors, has_terms);
}

static void R(rows)(const ScanBundle *bundle) {
    if (!bundle->factors)
        R(rows_of)(*bundle, false, true);
    else if (!bundle->terms)
        R(rows_of)(*bundle, true, false);
    else
        R(rows_of)(*bundle, true, true);
}

static void R(columns)(const ScanBundle *bundle) {
    Element *out = bundle->out;
    const Element *factors = bundle->factors;
    const Element *terms = bundle->terms;
    const Element *first = terms ? terms : factors;
    const int64_t width = bundle->width;
    int64_t at = bundle->start;
    Accumulator state[TS_MAX_COLUMNS];
    assert(width <= TS_MAX_COLUMNS);
    for (int64_t j = 0; j < width; j++) {
        state[j] = first[at + j];
        out[at + j] = first[at + j];
    }
    for (int64_t i = 1; i < bundle->length && may_go_on(i); i++) {
        at += bundle->step;
        if (factors) {
            INDEPENDENT
            for (int64_t j = 0; j < width; j++) {
                state[j] *= factors[at + j];
                out[at + j] = (Element)state[j];
            }
        }
        if (terms) {
            INDEPENDENT
            for (int64_t j = 0; j < width; j++) {
                state[j] += terms[at + j];
                out[at + j] = (Element)state[j];
            }
        }
    }
}

#undef R
#undef Element
#undef Accumulator
