#include "tensor/backend/cpu/native/hot_kernels.h"

#include <pthread.h>
#include <stdlib.h>

#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/backend/cpu/native/elementary.h"
#include "tensor/core/compiling.h"
#include "tensor/core/memory.h"
#include "tensor/core/text/string.h"
#include "tensor/core/work.h"

// Work is in the units of core/work.h.
enum {
    WORK_OF_COMPILING = 3000000,
    WORK_OF_COMPILING_A_VALUE = 30000,
};

// What the interpreter spends beyond native code, for a thousand bytes of each kind of value.
enum {
    SAVED_ON_STEP = 15,
    SAVED_ON_COPY = 25,        // of an input that is not contiguous
    SAVED_ON_SHORT_COPY = 100, // of one that is read a few columns at a time
    SAVED_ON_CALL = -40,
    SAVED_ON_SHORT_SUM = 60,
};

// With fewer elements than this, most of the time of a stage goes into entering it.
enum { MIN_SIZE_IN_TILE = 256 };

// A short sum is unrolled only up to this many values in all.
enum { MAX_UNROLLED_VALUES = 320 };

// The table has this many sets of kernels. A new one takes the place of the one in its set that ran longest ago.
enum { SETS = 64, WAYS = 8 };

typedef struct {
    uint64_t hash, heat, last_launch;
    bool tried;
    IrKernel *kernel; // once it is compiled, since two kernels may have one hash
    NativeUnit *unit;
} Tally;

static struct {
    pthread_mutex_t lock;
    Tally tallies[SETS][WAYS];
    uint64_t launches;
    uint64_t hot_work; // saved by all the kernels that are hot, while they wait to repay the loading of LLVM too
} table = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_supported(const IrKernel *kernel) {
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++)
        if (!ts_is_real(value->dtype))
            return false;
    return true;
}

// Whether the kernel ends in a sum whose order native code can follow: see kernels/reduce.h.
static bool is_short_sum(const IrKernel *kernel) {
    const IrReduction *sum = &kernel->reduction;
    if (sum->fold != FOLD_SUM || !ts_kernels->reduce->add_in_order[sum->dtype] || kernel->store_count > 0)
        return false;
    if (sum->axes.end != sum->axes.first + 1 || kernel->space.rank < 2)
        return false;
    int64_t terms = kernel->space.dim[sum->axes.first];
    bool is_row = ts_shape_product(&kernel->space, sum->axes.end, kernel->space.rank) == 1;
    return terms > 1 && terms <= (is_row ? MAX_ORDERED_ROW : MAX_ORDERED_COLUMN) &&
           terms * kernel->value_count <= MAX_UNROLLED_VALUES;
}

// The interpreter reads such an input in bands, which makes use of whole cache lines.
static bool has_transposed_input(const IrKernel *kernel, Tiling tiling) {
    if (tiling.columns > 1 || tiling.axis == 0)
        return false;
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++) {
        if (value->opcode != IR_LOAD)
            continue;
        const int64_t *strides = ts_ir_strides(kernel, value->operands[0]);
        if (strides[tiling.axis] * ts_dtype_size(value->dtype) >= TS_ALIGNMENT && strides[tiling.axis - 1] == 1)
            return true;
    }
    return false;
}

static int saved_on_load(const IrKernel *kernel, int input, Tiling tiling) {
    const int64_t *strides = ts_ir_strides(kernel, input);
    bool contiguous = true;
    bool uniform = true;
    for (int axis = 0; axis < kernel->space.rank; axis++) {
        contiguous &= strides[axis] == ts_shape_product(&kernel->space, axis + 1, kernel->space.rank);
        uniform &= strides[axis] == 0;
    }
    if (contiguous || uniform)
        return 0;
    return tiling.columns > 1 ? SAVED_ON_SHORT_COPY : SAVED_ON_COPY;
}

static int saved_on_value(const IrKernel *kernel, const IrValue *value, Tiling tiling) {
    if (value->opcode == IR_LOAD)
        return saved_on_load(kernel, value->operands[0], tiling);
    DType operand = ts_ir_operand_dtype(kernel, value);
    if (ts_native_inlines(value->opcode, operand, value->dtype) || ts_has_elementary(value->opcode, operand))
        return SAVED_ON_STEP;
    return SAVED_ON_CALL;
}

// For a thousand elements. Native code too stores its last value.
static int64_t saved_work(const IrKernel *kernel, Tiling tiling) {
    int64_t saved = (tiling.terms > 0 ? SAVED_ON_SHORT_SUM : -SAVED_ON_STEP) *
                    (int64_t)ts_dtype_size(kernel->values[kernel->value_count - 1].dtype);
    for (const IrValue *value = kernel->values; value < kernel->values + kernel->value_count; value++)
        saved += (int64_t)saved_on_value(kernel, value, tiling) * ts_dtype_size(value->dtype);
    return saved;
}

static Tally *find_tally(uint64_t hash) {
    Tally *set = table.tallies[hash % SETS];
    Tally *tally = set;
    for (int way = 0; way < WAYS && tally->hash != hash; way++)
        if (set[way].hash == hash || set[way].last_launch < tally->last_launch)
            tally = &set[way];
    if (tally->hash != hash) {
        free(tally->kernel);
        ts_native_release(tally->unit);
        *tally = (Tally){.hash = hash};
    }
    tally->last_launch = ++table.launches;
    return tally;
}

static bool repays(Tally *tally, uint64_t saved, const IrKernel *kernel, Tiling tiling) {
    uint64_t values = (uint64_t)kernel->value_count * (uint64_t)(ts_tile_vectors(tiling) * ts_max(tiling.terms, 1));
    tally->heat += saved;
    if (tally->heat < WORK_OF_COMPILING + values * WORK_OF_COMPILING_A_VALUE)
        return false;
    table.hot_work += saved;
    return ts_native_version() > 0 || table.hot_work >= WORK_OF_LOADING;
}

// The text has its vectors and loops chosen already, so LLVM's optimiser would add nothing but time.
static void compile(Tally *tally, const IrKernel *kernel, Tiling tiling) {
    tally->tried = true;
    NativeText text = {0};
    ts_write_kernel(&text, kernel, tiling);
    size_t length;
    const char *module = ts_text_finish(&text, &length);
    tally->unit = ts_native_unit(module, length);
    ts_text_free(&text);
    if (!tally->unit || !ts_native_entry(tally->unit, NULL))
        return;
    tally->kernel = malloc(sizeof *kernel);
    if (tally->kernel)
        *tally->kernel = *kernel;
}

// The terms of a reduction are computed and folded in turns, and memory would be idle during the folding.
static bool waits_for_memory(const IrKernel *kernel) {
    enum { MIN_UNCACHED_SIZE = 1 << 22 };
    return kernel->reduction.fold != FOLD_NONE && kernel->space.rank == 1 && kernel->space.dim[0] >= MIN_UNCACHED_SIZE;
}

// Not inlined, so that a small launch has no kernel in its stack frame.
__attribute__((noinline)) static NativeKernel count_launch(const IrKernel *launched, int64_t size, bool bypasses) {
    NativeKernel native = {0};
    bool hurried = ts_native_after() == 0;
    IrKernel kernel;
    bool adds = is_short_sum(launched);
    if (adds)
        ts_ir_merge_kept_axes(launched, launched->reduction.axes.first, &kernel);
    else
        ts_ir_merge_axes(launched, &kernel);
    Tiling tiling = ts_choose_tiling(&kernel, adds);
    tiling.bypasses = bypasses && kernel.space.rank == 1;
    tiling.prefetches = tiling.bypasses || waits_for_memory(&kernel);
    int64_t saved = saved_work(&kernel, tiling);
    if ((saved <= 0 && !hurried) || has_transposed_input(&kernel, tiling))
        return native;
    // Neither changes the code.
    kernel.space.dim[0] = 0;
    if (kernel.reduction.fold != FOLD_NONE)
        kernel.reduction.fold = FOLD_SUM;

    uint64_t variant = (uint64_t)ts_native_vector_bytes() + tiling.prefetches + tiling.bypasses;
    pthread_mutex_lock(&table.lock);
    Tally *tally = find_tally(ts_hash_mix(ts_ir_hash(&kernel), variant));
    if (!tally->tried && (hurried || repays(tally, (uint64_t)(size / 1000) * (uint64_t)saved, &kernel, tiling)))
        compile(tally, &kernel, tiling);
    if (tally->kernel && ts_ir_equal(tally->kernel, &kernel))
        native = (NativeKernel){(KernelEntry)ts_native_ready(tally->unit), tiling.columns, adds,
                                ts_native_retain(tally->unit)};
    pthread_mutex_unlock(&table.lock);
    return native;
}

NativeKernel ts_native_kernel(const IrKernel *kernel, int64_t launches, bool bypasses) {
    int64_t size = ts_shape_product(&kernel->space, 0, kernel->space.rank);
    bool only_loads = kernel->value_count == kernel->input_count;
    if (size < MIN_SIZE_IN_TILE || size * launches < NATIVE_MIN_SIZE || only_loads || !ts_native_enabled() ||
        !is_supported(kernel))
        return (NativeKernel){0};
    return count_launch(kernel, size * launches, bypasses);
}
