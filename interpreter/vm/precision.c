#include "interpreter/vm/precision.h"

#include <math.h>

#include "interpreter/vm/state.h"
#include "tensor/formats/text/number.h"

// A place is examined until it has narrowed this many numbers, so that a training loop does not pay for it for ever.
enum { MAX_EXAMINED = 1 << 20 };

// The file that makes the call decides. The library's own scripts follow the user's code that called them.
static DType default_float(PrecisionHost *host) {
    const Precision *precision = (const Precision *)host;
    BacktraceEntry caller = backtrace_running(precision->vm);
    bool f64 = caller.routine ? caller.routine->unit->default_f64 : precision->default_f64;
    return f64 ? TS_F64 : TS_F32;
}

// NULL if memory ran out.
static NarrowingPlace *current_place(Precision *precision) {
    const VmInstruction *ip = backtrace_innermost(precision->vm).ip;
    for (size_t i = precision->place_count; i-- > 0;)
        if (precision->places[i].place == ip)
            return &precision->places[i];
    size_t count = precision->place_count + 1;
    if (!ts_reserve(&precision->places, &precision->place_capacity, count, sizeof *precision->places)) {
        ts_error_clear();
        return NULL;
    }
    precision->places[count - 1] = (NarrowingPlace){.place = ip};
    precision->place_count = count;
    return &precision->places[count - 1];
}

static bool wants_examined(PrecisionHost *host, int64_t count) {
    Precision *precision = (Precision *)host;
    NarrowingPlace *place = current_place(precision);
    if (!place || place->examined >= MAX_EXAMINED)
        return false;
    place->examined += ts_min(count, MAX_EXAMINED);
    return true;
}

static void warn(PrecisionHost *host, const LostDigits *loss) {
    Precision *precision = (Precision *)host;
    current_place(precision)->examined = MAX_EXAMINED; // wants_examined has made it.
    char before[TS_NUMBER_MAX], after[TS_NUMBER_MAX];
    ts_format_element(before, loss->from, &loss->before);
    // A whole number is shown in full, since its shortest form may end in zeros that it does not have.
    bool in_full = loss->after == floor(loss->after) && fabs(loss->after) < 1e16;
    ts_format_float(after, loss->after, in_full ? TS_F64 : loss->to);
    const char *dtype = ts_dtype_name(loss->to);
    ts_error_set(TS_INVALID,
                 "%s becomes %s in %s" HINT "to keep the digits, begin this file with `default f64`, or `cast` the "
                 "other operand to f64; to lose them on purpose, write `cast(x, %s)`",
                 before, after, dtype, dtype);
    vm_warn(precision->vm, "numbers that were read from text lose digits here");
    ts_error_clear();
}

void precision_begin_run(Precision *precision) {
    ts_precision_host = &precision->host;
    precision->place_count = 0;
}

void precision_free(Precision *precision) {
    if (ts_precision_host == &precision->host)
        ts_precision_host = NULL;
    ts_free(precision->places);
}

void precision_reset(Vm *vm) {
    ts_free(vm->precision.places);
    vm->precision =
        (Precision){.host = {default_float, wants_examined, warn}, .vm = vm, .default_f64 = vm_host(vm)->default_f64};
}

bool precision_defaults_to_f64(const Vm *vm, const Program *program) {
    if (program->default_float != DEFAULT_UNSTATED)
        return program->default_float == DEFAULT_F64;
    return program->prototypes[0].kind != PROTOTYPE_MODULE && vm->precision.default_f64;
}
