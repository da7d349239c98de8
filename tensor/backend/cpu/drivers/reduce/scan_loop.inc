// The loop of a scan, for elements of type Element that accumulate in an Accumulator. It defines SCAN_LOOP, which runs
// `width` neighbouring lanes from the element `start` on.

static void SCAN_LOOP(const ScanJob *job, int64_t start, int64_t width) {
    Element *out = job->out;
    const Element *factors = job->factors;
    const Element *terms = job->terms;
    const Element *first = terms ? terms : factors;
    if (width == 1) { // A single lane keeps its state in a register.
        Accumulator state = first[start];
        out[start] = first[start];
        for (int64_t i = 1, at = start + job->step; i < job->length; i++, at += job->step) {
            if (!factors)
                state = state + terms[at];
            else if (!terms)
                state = state * factors[at];
            else
                state = state * factors[at] + terms[at];
            out[at] = (Element)state;
        }
        return;
    }
    Accumulator state[MAX_LANES];
    for (int64_t j = 0; j < width; j++) {
        state[j] = first[start + j];
        out[start + j] = first[start + j];
    }
    for (int64_t i = 1, at = start + job->step; i < job->length; i++, at += job->step) {
        for (int64_t j = 0; factors && j < width; j++) {
            state[j] *= factors[at + j];
            out[at + j] = (Element)state[j];
        }
        for (int64_t j = 0; terms && j < width; j++) {
            state[j] += terms[at + j];
            out[at + j] = (Element)state[j];
        }
    }
}

#undef SCAN_LOOP
#undef Element
#undef Accumulator
