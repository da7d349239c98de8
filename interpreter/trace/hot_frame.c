#include "interpreter/trace/hot_frame.h"

#include "interpreter/trace/live.h"
#include "interpreter/trace/walk.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/state.h"

// The subject's function is the frame's, and these are its arguments. It gives what walk_hot_loop does, and the
// globals.
enum { ARGUMENT_REGISTERS, ARGUMENT_GLOBALS, ARGUMENT_BUDGET, ARGUMENT_COUNT };
enum { RESULT_WALK, RESULT_GLOBALS };

static Value trace_rounds(const Subject *copy) {
    Vm *vm = copy->vm;
    const Value *arguments = copy->arguments.values;
    Value globals = vm->globals;
    vm->tracer->has_globals = arguments[ARGUMENT_GLOBALS].as.record->count > 0;
    vm->globals = value_retain(vm->tracer->has_globals ? arguments[ARGUMENT_GLOBALS] : globals);
    Value walked =
        walk_hot_loop(vm, copy->function, copy->context, arguments[ARGUMENT_REGISTERS], arguments[ARGUMENT_BUDGET]);
    Value result = TUPLE_OF(walked, value_retain(vm->tracer->has_globals ? vm->globals : arguments[ARGUMENT_GLOBALS]));
    vm->tracer->has_globals = false;
    value_replace(&vm->globals, globals);
    return result;
}

static void mark_run(bool *used, RegisterRun run) {
    for (int i = 0; i < run.count; i++)
        used[run.first + i] = true;
}

// For each register, whether the loop reads or writes it.
static bool *used_registers(const Routine *routine, const LoopSite *site) {
    bool *used = ts_alloc_zeroed((size_t)routine->register_count, sizeof(bool));
    for (int pc = site->start; used && pc <= site->latch; pc++) {
        const VmInstruction *ip = &routine->code[pc];
        mark_run(used, bytecode_registers_written(ip));
        for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
            mark_run(used, bytecode_registers_read(routine->unit->program, ip, position));
    }
    return used;
}

static Value save_registers(const CallFrame *frame, const bool *used) {
    const Routine *routine = frame->routine;
    int pc = (int)(frame->ip - routine->code);
    Value saved = tuple_new((size_t)routine->register_count);
    for (int r = 0; !value_failed(saved) && r < routine->register_count; r++)
        saved.as.tuple->items[r] = used[r] && register_is_live(routine, pc, r) ? value_retain(frame->base[r]) : DEAD;
    return saved;
}

// The names of the REPL or the host that the loop uses. It declines one that is not bound yet.
static Value save_globals(const Vm *vm, const LoopSite *site) {
    const Routine *routine = vm->frame->routine;
    const Record *all = vm->globals.as.record;
    Value saved = record_new();
    for (int pc = site->start; !value_failed(saved) && pc < site->latch; pc++) {
        const VmInstruction *ip = &routine->code[pc];
        if (ip->opcode != OP_LOAD_GLOBAL && ip->opcode != OP_STORE_GLOBAL)
            continue;
        const Key *key = &routine->unit->keys[ip->b];
        int64_t position = layout_find_key(all->layout, key);
        if (position < 0) {
            value_release(saved);
            return ABSENT;
        }
        if (!record_set_key(&saved, key, value_retain(all->values[position])))
            return value_abandon(saved);
    }
    return saved;
}

// A weak start takes the type that the loop could give it, also if it never does. The VM would have left it alone.
static bool is_only_promoted(Value old, Value now) {
    if ((old.kind != VALUE_INT && old.kind != VALUE_FLOAT) || now.kind == old.kind || !value_is_real(now))
        return false;
    if (now.kind == VALUE_TENSOR && (ts_rank(now.as.tensor) > 0 || ts_is_traced(now.as.tensor)))
        return false;
    double before, after;
    if (!value_to_float(old, &before) || !value_to_float(now, &after))
        return false;
    return before == after || (now.kind == VALUE_TENSOR && (float)before == after);
}

static size_t put_back(Value *place, Value now) {
    if (value_is_identical(*place, now) || is_only_promoted(*place, now))
        return 0;
    value_replace(place, value_is_dead(now) ? NONE : value_retain(now));
    return now.kind == VALUE_TENSOR ? ts_bytes(now.as.tensor) : 0;
}

static void load_result(Vm *vm, HotStretch *stretch, const bool *used, Value result) {
    CallFrame *frame = vm->frame;
    const Value *walked = result.as.tuple->items[RESULT_WALK].as.tuple->items;
    assert(walked[HOT_NEXT_PC].kind == VALUE_INT && walked[HOT_BUDGET_LEFT].kind == VALUE_INT);
    int pc = (int)walked[HOT_NEXT_PC].as.integer;
    frame->ip = &frame->routine->code[pc];
    stretch->rounds = stretch->budget - walked[HOT_BUDGET_LEFT].as.integer;
    // What only another way out of the loop would read must not stay, since a call's frame may overlap it.
    for (int r = 0; r < frame->routine->register_count; r++) {
        Value now = register_is_live(frame->routine, pc, r) ? walked[HOT_REGISTERS + r] : DEAD;
        if (used[r])
            stretch->copied += put_back(&frame->base[r], now);
    }

    const Record *globals = result.as.tuple->items[RESULT_GLOBALS].as.record;
    Record *all = vm->globals.as.record;
    assert(globals->count == 0 || value_is_unique(vm->globals));
    for (size_t i = 0; i < globals->count; i++)
        stretch->copied +=
            put_back(&all->values[layout_find_key(all->layout, &globals->layout->keys[i])], globals->values[i]);
}

static Value function_of(const CallFrame *frame) {
    bool is_function = frame->routine->prototype->kind == PROTOTYPE_FUNCTION;
    int prototype = (int)(frame->routine - frame->closure->routines);
    return (Value){is_function ? VALUE_CLOSURE : VALUE_BLOCK, {prototype}, {.closure = frame->closure}};
}

static Value run_on_copies(Vm *vm, const HotStretch *stretch, const bool *used, SubjectRunner run, JitCache *cache) {
    Value arguments[ARGUMENT_COUNT] = {save_registers(vm->frame, used), save_globals(vm, stretch->site),
                                       value_int(stretch->budget)};
    Value function = function_of(vm->frame);
    Subject subject = {.vm = vm,
                       .function = function,
                       .arguments = {arguments, ARGUMENT_COUNT, NONE},
                       .mode = TRACE_HOT,
                       .running = function.kind == VALUE_BLOCK,
                       .trace = trace_rounds,
                       .context = stretch->site};
    Value result = ABSENT;
    if (arguments[ARGUMENT_REGISTERS].kind == VALUE_TUPLE && arguments[ARGUMENT_GLOBALS].kind == VALUE_RECORD)
        if (arguments[ARGUMENT_GLOBALS].as.record->count == 0 || tree_own(&vm->globals))
            result = run(cache, &subject);
    value_release_all(arguments, ARGUMENT_COUNT);
    return result;
}

HotOutcome hot_frame_run(Vm *vm, HotStretch *stretch, SubjectRunner run, JitCache *cache) {
    Routine *routine = closure_routine(function_of(vm->frame));
    bool *used = live_prepare(routine) ? used_registers(routine, stretch->site) : NULL;
    Value result = used ? run_on_copies(vm, stretch, used, run, cache) : ABSENT;
    HotOutcome outcome = value_failed(result) ? HOT_FAILED : HOT_DECLINED;
    if (result.kind == VALUE_TUPLE) {
        load_result(vm, stretch, used, result);
        outcome = HOT_RAN;
    }
    value_release(result);
    ts_free(used);
    return outcome;
}
