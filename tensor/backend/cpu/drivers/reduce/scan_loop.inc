// The loop of a scan, for elements of type Element that accumulate in Wide. It defines SCAN_LOOP.

static void SCAN_LOOP(const Lanes *lanes, int64_t start, int64_t width) {
    Element *out = lanes->out;
    const Element *factors = lanes->factors, *terms = lanes->terms, *first = terms ? terms : factors;
    if (width == 1) {
        Wide state = out[start] = first[start];
        for (int64_t i = 1, at = start + lanes->step; i < lanes->length; i++, at += lanes->step) {
            state = !factors ? state + terms[at] : !terms ? state * factors[at] : state * factors[at] + terms[at];
            out[at] = (Element)state;
        }
        return;
    }
    Wide state[MAX_LANES];
    for (int64_t j = 0; j < width; j++)
        state[j] = out[start + j] = first[start + j];
    for (int64_t i = 1, at = start + lanes->step; i < lanes->length; i++, at += lanes->step) {
        for (int64_t j = 0; factors && j < width; j++)
            out[at + j] = (Element)(state[j] *= factors[at + j]);
        for (int64_t j = 0; terms && j < width; j++)
            out[at + j] = (Element)(state[j] += terms[at + j]);
    }
}

#undef SCAN_LOOP
#undef Element
#undef Wide
