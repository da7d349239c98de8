// Tensors of independent random numbers, and permutations.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/random/reader.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

// Numbers are made a run at a time, in buffers that stay in the first-level cache.
enum { RUN_LENGTH = 512, F16_BITS = 11, BF16_BITS = 8, TRUNCATION = 2 };

typedef union {
    float f32[RUN_LENGTH];
    double f64[RUN_LENGTH];
} FloatRun;

typedef struct FloatJob FloatJob;

// Makes up to n numbers, at most RUN_LENGTH, in the working dtype, and says how many.
typedef int64_t (*FloatGenerator)(const FloatJob *job, RandomReader *reader, FloatRun *out, int64_t n);

struct FloatJob {
    FloatGenerator generate;
    DType dtype, working; // the real dtype of the result, and f32 or f64
    bool paired;          // the numbers are parts of complex ones, and so have half the variance
    char *out;
};

// Numbers from `offset` up to but not including `offset + scale`. `bits` applies to f32.
static void fill_uniform(DType working, RandomReader *reader, FloatRun *out, int64_t n, int bits, double scale,
                         double offset) {
    assert(n <= RUN_LENGTH);
    uint32_t words[2 * RUN_LENGTH];
    if (working == TS_F64) {
        ts_reader_words(reader, words, 2 * n);
        ts_kernels->random->doubles(out->f64, words, n, scale, offset);
    } else {
        ts_reader_words(reader, words, n);
        ts_kernels->random->floats(out->f32, words, n, bits, (float)scale, (float)offset);
    }
}

// No more bits are drawn than the result can hold, so that none rounds up to 1.
static int64_t generate_uniform(const FloatJob *job, RandomReader *reader, FloatRun *out, int64_t n) {
    int bits = F32_BITS;
    if (job->dtype == TS_F16)
        bits = F16_BITS;
    else if (job->dtype == TS_BF16)
        bits = BF16_BITS;
    fill_uniform(job->working, reader, out, n, bits, 1, 0);
    return n;
}

// Places u within its step. It gives u - 1 for the upper end.
static double refined(double u, double step, RandomReader *spare) {
    double from_end = u < 0.5 ? u : u - 1;
    return from_end + step * ts_reader_unit(spare);
}

static int64_t generate_fine_uniform(const FloatJob *job, RandomReader *reader, FloatRun *out, int64_t n) {
    RandomReader spare;
    ts_reader_open_spare(&spare, reader);
    generate_uniform(job, reader, out, n);
    if (job->working == TS_F64) {
        for (int64_t i = 0; i < n; i++)
            if (fabs(out->f64[i] - 0.5) > 0.5 - FEW_STEPS * 0x1p-52)
                out->f64[i] = refined(out->f64[i], 0x1p-52, &spare);
        return n;
    }
    // Most runs have no number near an end, which a vector loop finds out soonest.
    const float reach = 0.5F - FEW_STEPS * 0x1p-24F;
    int left = ts_kernels->random->count_outlying(out->f32, (int)n, reach);
    for (int64_t i = 0; left > 0; i++) {
        if (fabsf(out->f32[i] - 0.5F) > reach) {
            out->f32[i] = (float)refined(out->f32[i], 0x1p-24, &spare);
            left--;
        }
    }
    return n;
}

// The method of Box and Muller: a radius and an angle give two numbers.
static int64_t generate_normal(const FloatJob *job, RandomReader *reader, FloatRun *out, int64_t n) {
    const Loop *loop = ts_kernels->elementwise->loop[job->working];
    int64_t pairs = ts_pieces(n, 2);
    void *second = (char *)out + pairs * ts_dtype_size(job->working);
    FloatRun radius, angle;

    // The radius is sqrt(-2 log u). Half a step is added to u, to keep it from 0.
    double half_step = job->working == TS_F64 ? 0x1p-53 : 0x1p-32;
    fill_uniform(job->working, reader, &radius, pairs, TAIL_BITS, 1, half_step);
    loop[IR_LOG](&radius, &radius, NULL, NULL, pairs);
    if (!job->paired)
        loop[IR_ADD](&radius, &radius, &radius, NULL, pairs);
    loop[IR_ABS](&radius, &radius, NULL, NULL, pairs);
    loop[IR_SQRT](&radius, &radius, NULL, NULL, pairs);

    fill_uniform(job->working, reader, &angle, pairs, F32_BITS, 2 * M_PI, -M_PI);
    loop[IR_COS](out, &angle, NULL, NULL, pairs);
    loop[IR_SIN](second, &angle, NULL, NULL, pairs);
    loop[IR_MUL](out, out, &radius, NULL, pairs);
    loop[IR_MUL](second, second, &radius, NULL, pairs);
    return n;
}

// Each number is copied whether or not it is kept, which spares a branch that cannot be predicted.
static int64_t generate_truncated(const FloatJob *job, RandomReader *reader, FloatRun *out, int64_t n) {
    generate_normal(job, reader, out, n);
    int64_t kept = 0;
    if (job->working == TS_F64) {
        for (int64_t i = 0; i < n; i++) {
            double x = out->f64[i];
            out->f64[kept] = x;
            kept += fabs(x) <= TRUNCATION;
        }
    } else {
        for (int64_t i = 0; i < n; i++) {
            float x = out->f32[i];
            out->f32[kept] = x;
            kept += fabsf(x) <= TRUNCATION;
        }
    }
    return kept;
}

static void sample_floats(const void *context, RandomReader *reader, int64_t first, int64_t end) {
    const FloatJob *job = context;
    Loop store = ts_kernels->cast->cast[job->working][job->dtype];
    while (first < end) {
        FloatRun run;
        int64_t made = job->generate(job, reader, &run, ts_min(RUN_LENGTH, end - first));
        store(job->out + first * ts_dtype_size(job->dtype), &run, NULL, NULL, made);
        first += made;
    }
}

static Random draw_of(const Call *call) {
    return call->count > 0 ? ts_draw_of_state(call->in[call->count - 1]) : ((const DrawAttrs *)call->attrs)->draw;
}

static bool fill_floats(const Call *call, Tensor *out, FloatGenerator generate) {
    DType real = ts_real_dtype(out->dtype);
    bool paired = ts_is_complex(out->dtype);
    assert(ts_is_float(real));
    FloatJob job = {.generate = generate,
                    .dtype = real,
                    .working = ts_working_type(ts_strong(real)).dtype,
                    .paired = paired,
                    .out = out->data};
    int64_t count = paired ? 2 * out->size : out->size;
    return ts_sample_parts(draw_of(call), count, sample_floats, &job);
}

bool ts_cpu_uniform(const Call *call, Tensor *out) {
    if (((const DrawAttrs *)call->attrs)->fine)
        return fill_floats(call, out, generate_fine_uniform);
    return fill_floats(call, out, generate_uniform);
}

bool ts_cpu_normal(const Call *call, Tensor *out) {
    return fill_floats(call, out, generate_normal);
}

bool ts_cpu_truncated_normal(const Call *call, Tensor *out) {
    return fill_floats(call, out, generate_truncated);
}

typedef struct {
    uint64_t low, span;
    uint64_t *out;
} IntegerJob;

static void sample_integers(const void *context, RandomReader *reader, int64_t first, int64_t end) {
    const IntegerJob *integers = context;
    for (int64_t i = first; i < end; i++)
        integers->out[i] = integers->low + ts_reader_below(reader, integers->span);
}

bool ts_cpu_random_integers(const Call *call, Tensor *out) {
    const DrawAttrs *attrs = call->attrs;
    uint64_t span = call->count > 1 ? (uint64_t)*ts_i64_elements(call->in[0]) : attrs->span;
    assert(span > 0);
    IntegerJob integers = {attrs->low, span, (uint64_t *)out->data};
    return ts_sample_parts(draw_of(call), out->size, sample_integers, &integers);
}

// Fisher and Yates's shuffle, inside out. A run of places is drawn ahead, so that their cache misses overlap.
static void extend_permutation(int64_t *order, RandomReader *reader, int64_t first, int64_t end) {
    int64_t places[RUN_LENGTH];
    for (int64_t i = first; i < end; i++)
        places[i - first] = (int64_t)ts_reader_below(reader, (uint64_t)i + 1);
    for (int64_t i = first; i < end; i++) {
        int64_t place = places[i - first];
        order[i] = i; // in case the place is i itself
        order[i] = order[place];
        order[place] = i;
    }
}

bool ts_cpu_permutation(const Call *call, Tensor *out) {
    RandomReader reader;
    ts_reader_open(&reader, draw_of(call), 0);
    for (int64_t first = 0; first < out->size; first += RUN_LENGTH) {
        if (!ts_keep_going())
            return false;
        extend_permutation(ts_i64_elements(out), &reader, first, ts_min(out->size, first + RUN_LENGTH));
    }
    return true;
}

typedef struct {
    uint32_t threshold; // a word below this gives false
    double tie_rate;    // how likely false is for a word that equals it, or 0 if that is too little to matter
    uint8_t *out;
} MaskJob;

static void sample_mask(const void *context, RandomReader *reader, int64_t first, int64_t end) {
    const MaskJob *mask = context;
    for (; first < end; first += RUN_LENGTH) {
        uint32_t words[RUN_LENGTH];
        int64_t n = ts_min(RUN_LENGTH, end - first);
        RandomReader spare;
        ts_reader_open_spare(&spare, reader);
        ts_reader_words(reader, words, n);
        ts_kernels->random->flags(mask->out + first, words, n, mask->threshold);
        for (int64_t i = 0; mask->tie_rate > 0 && i < n; i++)
            if (words[i] == mask->threshold)
                mask->out[first + i] = ts_reader_unit(&spare) > mask->tie_rate;
    }
}

bool ts_cpu_random_mask(const Call *call, Tensor *out) {
    const DrawAttrs *attrs = call->attrs;
    assert(attrs->rate >= 0 && attrs->rate < 1);
    double steps = attrs->rate * 0x1p32;
    MaskJob mask = {.threshold = (uint32_t)steps, .out = (uint8_t *)out->data};
    if (fmin(steps, 0x1p32 - steps) < FEW_STEPS)
        mask.tie_rate = steps - mask.threshold;
    return ts_sample_parts(draw_of(call), out->size, sample_mask, &mask);
}
