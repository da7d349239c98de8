// A length with two large factors is done as a matrix, in Bailey's four steps. Any other is a convolution of a length
// that has them, by Bluestein's method. A real signal of even length is a complex one of half the length.
#include "tensor/backend/cpu/drivers/fourier/long_fft.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/fourier/plans.h"
#include "tensor/backend/cpu/drivers/fourier/roots.h"
#include "tensor/backend/cpu/drivers/linalg/dense.h"

enum {
    STRIP_BYTES = 256,     // of each row of the matrix, that a task takes
    MAX_SIDE = 1 << 15,    // of the matrix, unless it is nearly square
    TASK_LENGTH = 1 << 13, // of a pass over the elements
};

// Complex numbers of either precision. What is done to them here is done in doubles.
typedef struct {
    char *data;
    bool is_single;
} Signal;

typedef float SinglePhasor __attribute__((vector_size(8), aligned(4), may_alias));

static inline Phasor get(Signal x, int64_t i) {
    if (x.is_single)
        return __builtin_convertvector(((const SinglePhasor *)x.data)[i], Phasor);
    return ((const Phasor *)x.data)[i];
}

static inline void put(Signal x, int64_t i, Phasor value) {
    if (x.is_single)
        ((SinglePhasor *)x.data)[i] = __builtin_convertvector(value, SinglePhasor);
    else
        ((Phasor *)x.data)[i] = value;
}

static int64_t element_bytes(Signal x) {
    return x.is_single ? sizeof(SinglePhasor) : sizeof(Phasor);
}

static Signal new_signal(Signal like, int64_t length) {
    return (Signal){ts_alloc_array((size_t)length, (size_t)element_bytes(like)), like.is_single};
}

// ---- The four steps

// The input is a matrix of `height` rows of `width`, and the output one of `width` rows of `height`.
typedef struct {
    Signal in, out;
    int64_t height, width;
    int64_t strip; // columns to a task
    UnitRoots roots;
    const FftwPlan *plan; // for one column
    int64_t divisor;      // of its transform
    int64_t tasks, pitch; // of the pass, and of a buffer's rows
    char *buffers;
} FourSteps;

// Each area has a strip and its transform, with the columns as rows.
static RowBlock buffer_of(const FourSteps *f, int64_t task, int worker, int which, int64_t rows) {
    int64_t index = 2 * (int64_t)ts_scratch_area(f->tasks, task, worker) + which;
    return (RowBlock){f->buffers + index * f->strip * f->pitch * element_bytes(f->in), f->pitch, rows,
                      f->plan->shape.n};
}

static char *row_of(const FourSteps *f, RowBlock block, int64_t i) {
    return (char *)block.data + i * block.pitch * element_bytes(f->in);
}

// Gives the transforms of a task's columns of a matrix, as rows.
static RowBlock transform_strip(const FourSteps *f, Signal matrix, int64_t columns, int64_t task, int worker) {
    int64_t bytes = element_bytes(matrix);
    int64_t left = task * f->strip;
    RowBlock strip = buffer_of(f, task, worker, 0, ts_min(f->strip, columns - left));
    RowBlock transforms = buffer_of(f, task, worker, 1, strip.rows);
    ts_copy_block(strip, by_columns(matrix.data + left * bytes, columns), bytes);
    for (int64_t i = 0; i < strip.rows; i++)
        ts_fftw_execute(f->plan, row_of(f, strip, i), row_of(f, transforms, i), f->divisor);
    return transforms;
}

static void first_pass(void *context, int64_t task, int worker) {
    const FourSteps *f = context;
    RowBlock transforms = transform_strip(f, f->in, f->width, task, worker);
    const UnitRoots roots = f->roots;
    for (int64_t i = 0; i < transforms.rows; i++) {
        int64_t column = task * f->strip + i;
        Signal from = {row_of(f, transforms, i), f->in.is_single};
        Signal to = {f->out.data + column * f->height * element_bytes(from), from.is_single};
        for (int64_t k = 0; k < transforms.columns; k++)
            put(to, k, ts_phasor_product(get(from, k), ts_root(&roots, column * k)));
    }
}

static void second_pass(void *context, int64_t task, int worker) {
    const FourSteps *f = context;
    int64_t bytes = element_bytes(f->out);
    RowBlock transforms = transform_strip(f, f->out, f->height, task, worker);
    RowBlock strip = {f->out.data + task * f->strip * bytes, f->height, f->width, transforms.rows};
    ts_copy_block(strip, by_columns(transforms.data, transforms.pitch), bytes);
}

static bool run_pass(FourSteps *f, Task pass, int64_t length, int64_t columns, int direction) {
    int64_t bytes = element_bytes(f->in);
    FftShape shape = {f->in.is_single ? TS_F32 : TS_F64, direction < 0 ? FFT_FORWARD : FFT_BACKWARD, (int)length, 1};
    f->tasks = ts_pieces(columns, f->strip);
    f->pitch = (ts_whole_lines(length * bytes) | TS_ALIGNMENT) / bytes; // an odd number of lines, to use all of a cache
    int areas = ts_scratch_areas(f->tasks);
    int64_t buffer_bytes = f->strip * f->pitch * bytes;
    char *block = ts_alloc_array(2 * (size_t)areas, (size_t)buffer_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    f->buffers = ts_align(block);
    f->plan = ts_fftw_has_room(shape, areas) ? ts_fftw_plan(shape, f->buffers, f->buffers + buffer_bytes) : NULL;
    bool ok = f->plan && ts_parallel(f->tasks, pass, f);
    ts_free(block);
    return ok;
}

// The factor of n that is nearest below its square root, or 0 if that is 1 or the other factor is too large.
static int64_t shorter_side(int64_t n) {
    int64_t root = (int64_t)sqrt((double)n);
    for (int64_t side = root; side > 1 && n / side <= ts_max(MAX_SIDE, 4 * root); side--)
        if (n % side == 0)
            return side;
    return 0;
}

static bool in_four_steps(Signal in, Signal out, int64_t n, int direction, int64_t divisor) {
    FourSteps f = {.in = in, .out = out, .height = shorter_side(n), .strip = STRIP_BYTES / element_bytes(in)};
    assert(f.height > 1);
    f.width = n / f.height;
    if (!ts_roots_init(&f.roots, n, direction))
        return false;
    f.divisor = 1;
    bool ok = run_pass(&f, first_pass, f.height, f.width, direction);
    f.divisor = divisor;
    ok = ok && run_pass(&f, second_pass, f.width, f.height, direction);
    ts_roots_free(&f.roots);
    return ok;
}

// ---- Passes over the elements

typedef struct Sweep {
    void (*step)(struct Sweep sweep, int64_t first, int64_t end);
    Signal from, to;
    int64_t count; // of the positions that are shared out
    int64_t n;     // the length of the complex transform
    UnitRoots roots;
} Sweep;

static void sweep_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Sweep *sweep = context;
    sweep->step(*sweep, task * TASK_LENGTH, ts_min((task + 1) * TASK_LENGTH, sweep->count));
}

static bool run_sweep(Sweep sweep, void (*step)(Sweep, int64_t, int64_t), Signal from, Signal to, int64_t count) {
    sweep.step = step;
    sweep.from = from;
    sweep.to = to;
    sweep.count = count;
    return ts_parallel(ts_pieces(count, TASK_LENGTH), sweep_task, &sweep);
}

// ---- Bluestein's method: with 2 j k = j² + k² - (k - j)², a transform is a convolution with a chirp.

static Phasor chirp(const Sweep *s, int64_t k) {
    return ts_root(&s->roots, (int64_t)((uint64_t)k * (uint64_t)k % (uint64_t)(2 * s->n)));
}

static void times_chirp(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        Phasor x = {0};
        if (k < s.n)
            x = ts_phasor_product(get(s.from, k), chirp(&s, k));
        put(s.to, k, x);
    }
}

// It also divides by the length, for the transform back.
static void make_filter(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        int64_t distance = ts_min(k, s.count - k);
        Phasor x = {0};
        if (distance < s.n)
            x = ts_phasor_conj(chirp(&s, distance)) / (double)s.count;
        put(s.to, k, x);
    }
}

static void apply_filter(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++)
        put(s.to, k, ts_phasor_product(get(s.to, k), get(s.from, k)));
}

// The first length from `least` that is a power of 2 times a small number with small factors.
static int64_t smooth_length(int64_t least) {
    static const int8_t multiples[] = {8, 9, 10, 12, 14, 15};
    for (int64_t power = 1;; power *= 2)
        for (size_t i = 0; i < sizeof multiples; i++)
            if (multiples[i] * power >= least)
                return multiples[i] * power;
}

static bool by_convolution(Signal in, Signal out, int64_t n, int direction, int64_t divisor) {
    int64_t m = smooth_length(2 * n - 1);
    Sweep s = {.n = n};
    Signal all = new_signal(in, 3 * m);
    if (!all.data)
        return false;
    Signal padded = all;
    Signal spectrum = {padded.data + m * element_bytes(in), in.is_single};
    Signal filter = {spectrum.data + m * element_bytes(in), in.is_single};
    bool ok = ts_roots_init(&s.roots, 2 * n, direction);
    ok = ok && run_sweep(s, make_filter, in, padded, m) && in_four_steps(padded, filter, m, -1, 1);
    ok = ok && run_sweep(s, times_chirp, in, padded, m) && in_four_steps(padded, spectrum, m, -1, 1);
    ok = ok && run_sweep(s, apply_filter, filter, spectrum, m) && in_four_steps(spectrum, padded, m, 1, divisor);
    ok = ok && run_sweep(s, times_chirp, padded, out, n);
    ts_roots_free(&s.roots);
    ts_free(all.data);
    return ok;
}

static bool transform_complex(Signal in, Signal out, int64_t n, int direction, int64_t divisor) {
    if (shorter_side(n) == 0)
        return by_convolution(in, out, n, direction, divisor);
    return in_four_steps(in, out, n, direction, divisor);
}

// ---- Real signals

// The even samples were the real parts, and the odd ones the imaginary parts. Frequencies k and n - k give the
// transforms of both, and so two frequencies of the whole. It works in place.
static void separate_halves(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        Phasor z = get(s.from, k) * 0.5;
        Phasor mirror = ts_phasor_conj(get(s.from, k == 0 ? 0 : s.n - k)) * 0.5;
        Phasor odd = ts_phasor_product(ts_phasor_times_i(mirror - z), ts_root(&s.roots, k));
        put(s.to, k, z + mirror + odd);
        put(s.to, s.n - k, ts_phasor_conj(z + mirror) - ts_phasor_conj(odd));
    }
}

// The reverse. It ignores the imaginary parts of the first frequency and the last.
static void join_halves(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        Phasor x = get(s.from, k);
        Phasor mirror = ts_phasor_conj(get(s.from, s.n - k));
        if (k == 0)
            x[1] = mirror[1] = 0;
        Phasor odd = ts_phasor_product(ts_phasor_times_i(x - mirror), ts_root(&s.roots, k));
        put(s.to, k, x + mirror + odd);
        if (k > 0)
            put(s.to, s.n - k, ts_phasor_conj(x + mirror - odd));
    }
}

static bool from_even_real(Signal in, Signal out, int64_t n, int64_t divisor) {
    Sweep s = {.n = n / 2};
    bool ok = ts_roots_init(&s.roots, n, -1) && transform_complex(in, out, s.n, -1, divisor);
    ok = ok && run_sweep(s, separate_halves, out, out, s.n / 2 + 1);
    ts_roots_free(&s.roots);
    return ok;
}

static bool to_even_real(Signal in, Signal out, int64_t n, int64_t divisor) {
    Sweep s = {.n = n / 2};
    Signal joined = new_signal(in, s.n);
    bool ok = joined.data && ts_roots_init(&s.roots, n, 1);
    ok = ok && run_sweep(s, join_halves, in, joined, s.n / 2 + 1) && transform_complex(joined, out, s.n, 1, divisor);
    ts_roots_free(&s.roots);
    ts_free(joined.data);
    return ok;
}

// A real signal of odd length goes through a complex transform of the whole length.
static void make_complex(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        double x = s.from.is_single ? ((const float *)s.from.data)[k] : ((const double *)s.from.data)[k];
        put(s.to, k, (Phasor){x, 0});
    }
}

static void keep_first_half(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++)
        put(s.to, k, get(s.from, k));
    if (first == 0)
        put(s.to, 0, (Phasor){get(s.from, 0)[0], 0});
}

static void mirror_first_half(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++)
        put(s.to, k, k <= s.n / 2 ? get(s.from, k) : ts_phasor_conj(get(s.from, s.n - k)));
    if (first == 0)
        put(s.to, 0, (Phasor){get(s.from, 0)[0], 0});
}

static void keep_real_parts(Sweep s, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        if (s.to.is_single)
            ((float *)s.to.data)[k] = (float)get(s.from, k)[0];
        else
            ((double *)s.to.data)[k] = get(s.from, k)[0];
    }
}

static bool transform_odd_real(Signal in, Signal out, int64_t n, int direction, int64_t divisor) {
    Signal whole = new_signal(in, 2 * n);
    if (!whole.data)
        return false;
    Signal transform = {whole.data + n * element_bytes(in), in.is_single};
    Sweep s = {.n = n};
    bool ok = run_sweep(s, direction < 0 ? make_complex : mirror_first_half, in, whole, n);
    ok = ok && transform_complex(whole, transform, n, direction, divisor);
    if (direction < 0)
        ok = ok && run_sweep(s, keep_first_half, transform, out, n / 2 + 1);
    else
        ok = ok && run_sweep(s, keep_real_parts, transform, out, n);
    ts_free(whole.data);
    return ok;
}

bool ts_long_fft(DType real, const FftAttrs *attrs, const void *in, void *out) {
    int64_t n = attrs->n;
    int64_t divisor = attrs->divisor;
    assert(n >= 8);
    if (n > INT32_MAX) // The square of a position must fit.
        return ts_fail("a length of %" PRId64 " is too large for a Fourier transform", n);
    Signal from = {(char *)in, real == TS_F32};
    Signal to = {out, real == TS_F32};
    switch (attrs->kind) {
    case FFT_FORWARD: return transform_complex(from, to, n, -1, divisor);
    case FFT_BACKWARD: return transform_complex(from, to, n, 1, divisor);
    case FFT_TO_REAL:
        return n % 2 == 0 ? to_even_real(from, to, n, divisor) : transform_odd_real(from, to, n, 1, divisor);
    default: return n % 2 == 0 ? from_even_real(from, to, n, divisor) : transform_odd_real(from, to, n, -1, divisor);
    }
}
