#include "interpreter/vm/precision.h"

#include "interpreter/vm/state.h"

// The file that makes the call decides. The library's own scripts follow the user's code that called them.
static DType default_float(PrecisionHost *host) {
    const Precision *precision = (const Precision *)host;
    const Vm *vm = precision->vm;
    const CallFrame *frame = vm->frame;
    while (frame > vm->frames && !frame_is_visible(frame))
        frame--;
    bool f64 = frame->routine ? frame->routine->unit->default_f64 : precision->default_f64;
    return f64 ? TS_F64 : TS_F32;
}

void precision_reset(Vm *vm) {
    vm->precision = (Precision){.host = {default_float}, .vm = vm, .default_f64 = vm_host(vm)->default_f64};
}

bool precision_defaults_to_f64(const Vm *vm, const Program *program) {
    if (program->default_float != DEFAULT_UNSTATED)
        return program->default_float == DEFAULT_F64;
    return program->prototypes[0].kind != PROTOTYPE_MODULE && vm->precision.default_f64;
}
