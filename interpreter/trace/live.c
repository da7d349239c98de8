#include "interpreter/trace/live.h"
#include "interpreter/vm/unit.h"

enum { WORD_BITS = 64 };

static size_t word_count(const Routine *routine) {
    return (size_t)routine->register_count / WORD_BITS + 1;
}

static uint64_t *set_at(const Routine *routine, int pc) {
    return routine->live + (size_t)pc * word_count(routine);
}

// The part of a run that lies in one word of a set.
static uint64_t run_mask(RegisterRun run, size_t word) {
    int64_t first = ts_max(run.first - (int64_t)word * WORD_BITS, 0);
    int64_t end = ts_min(run.first + run.count - (int64_t)word * WORD_BITS, WORD_BITS);
    if (first >= end)
        return 0;
    return ~(uint64_t)0 >> (WORD_BITS - (end - first)) << first;
}

static uint64_t live_before(const Routine *routine, int pc, size_t word) {
    const VmInstruction *ip = &routine->code[pc];
    if (ip->opcode == OP_CLEAR)
        return set_at(routine, pc + 1)[word] & ~run_mask((RegisterRun){ip->a, ip->b}, word);
    uint64_t kept = ~run_mask(bytecode_registers_written(ip), word);
    uint64_t live = 0;
    if (instruction_falls_through(ip)) // NEXT writes its item only when it jumps.
        live |= set_at(routine, pc + 1)[word] & (ip->opcode == OP_NEXT ? ~(uint64_t)0 : kept);
    if (instruction_is_jump(ip))
        live |= set_at(routine, pc + ip->c)[word] & kept;
    for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
        live |= run_mask(bytecode_registers_read(routine->unit->program, ip, position), word);
    return live;
}

static bool sweep(Routine *routine) {
    bool changed = false;
    for (int pc = routine->prototype->length - 1; pc >= 0; pc--) {
        for (size_t word = 0; word < word_count(routine); word++) {
            uint64_t live = live_before(routine, pc, word);
            changed |= live != set_at(routine, pc)[word];
            set_at(routine, pc)[word] = live;
        }
    }
    return changed;
}

bool live_prepare(Routine *routine) {
    if (routine->live)
        return true;
    routine->live = ts_alloc_zeroed((size_t)routine->prototype->length + 1, word_count(routine) * sizeof(uint64_t));
    if (!routine->live)
        return false;
    bool changed = true;
    while (changed)
        changed = sweep(routine);
    return true;
}

bool register_is_live(const Routine *routine, int pc, int r) {
    assert(pc < routine->prototype->length && r < routine->register_count);
    return set_at(routine, pc)[r / WORD_BITS] >> (r % WORD_BITS) & 1;
}
