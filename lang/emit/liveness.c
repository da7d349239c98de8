// Finds where each value dies, so that it is moved at its last use or cleared at once.
//
// The code is cut into regions that no jump crosses, and these are taken from the last to the first. Within a region
// the usual backward analysis runs on 64 registers at a time, only for the groups that the region mentions and, where
// that is enough, only on the part that mentions them. So a long script costs time in proportion to its length, however
// many names it has.
#include <assert.h>

#include "lang/emit/emitter.h"
#include "lang/hints/unread.h"

enum { GROUP_SIZE = 64 };
typedef uint64_t RegisterMask; // of the registers in one group

// Registers to clear before an instruction.
typedef struct PendingClear {
    RegisterRun run;
    struct PendingClear *next;
} PendingClear;

typedef struct {
    int start, end;
} CodeRange; // of instructions

typedef struct {
    RegisterRun reads[INSTRUCTION_OPERANDS], writes; // an IN operand is read at its own position
    int reach;         // the earliest instruction that a jump ties to the same region as this one
    CodeRange sources; // spans this instruction and the jumps to it
    int new_index;
    bool unread;       // a mark whose value is never read
    RegisterMask live; // before the instruction, in the group at hand
    PendingClear *clears;
} InstructionFacts;

typedef struct RegisterGroup {
    RegisterMask live;          // after the region at hand
    CodeRange mentions;         // in that region; empty if there are none
    struct RegisterGroup *next; // that is mentioned there
} RegisterGroup;

typedef struct {
    Emitter *emitter;
    DraftInstruction *drafts;
    InstructionFacts *facts;
    int count;
    RegisterGroup *groups, *mentioned;
    bool has_loop; // in the region at hand
    int group;
    CodeRange range; // the part of the region that is being analysed for that group
} Liveness;

static void range_include(CodeRange *range, int index) {
    if (index < range->start)
        range->start = index;
    if (index >= range->end)
        range->end = index + 1;
}

static void find_reads_and_writes(Liveness *analysis) {
    const ProgramBuilder *builder = analysis->emitter->builder;
    Program so_far = {.prototypes = builder->prototypes, .constants = builder->constants};
    for (int i = 0; i < analysis->count; i++) {
        const VmInstruction *instruction = &analysis->drafts[i].instruction;
        InstructionFacts *facts = &analysis->facts[i];
        for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
            facts->reads[position] = bytecode_registers_read(&so_far, instruction, position);
        facts->writes = bytecode_registers_written(instruction);
    }
}

// The registers of a run that are in the group at hand.
static RegisterMask group_mask(const Liveness *analysis, RegisterRun run) {
    int first = run.first - analysis->group * GROUP_SIZE;
    int end = first + run.count;
    if (run.count == 0 || first >= GROUP_SIZE || end <= 0)
        return 0;
    const RegisterMask all = ~(RegisterMask)0;
    RegisterMask mask = all;
    if (first > 0)
        mask &= all << first;
    if (end < GROUP_SIZE)
        mask &= ~(all << end);
    return mask;
}

static RegisterMask live_before(const Liveness *analysis, int index) {
    if (index >= analysis->range.start && index < analysis->range.end)
        return analysis->facts[index].live;
    return analysis->groups[analysis->group].live;
}

static RegisterMask live_after(const Liveness *analysis, int index) {
    const VmInstruction *instruction = &analysis->drafts[index].instruction;
    RegisterMask live = 0;
    if (instruction_falls_through(instruction))
        live |= live_before(analysis, index + 1);
    if (instruction_is_jump(instruction))
        live |= live_before(analysis, instruction->c);
    return live;
}

// One backward sweep: a register is live before an instruction if that reads it, or if it is live afterwards and not
// written. Gives whether anything changed.
static bool propagate(Liveness *analysis) {
    bool changed = false;
    for (int i = analysis->range.end - 1; i >= analysis->range.start; i--) {
        InstructionFacts *facts = &analysis->facts[i];
        RegisterMask live = live_after(analysis, i);
        if (!analysis->drafts[i].binding) {
            live &= ~group_mask(analysis, facts->writes);
            for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
                live |= group_mask(analysis, facts->reads[position]);
        }
        changed |= live != facts->live;
        facts->live = live;
    }
    return changed;
}

// Of the registers that may hold a value on the way to an instruction, clears those that are dead there.
static void clear_dead(Liveness *analysis, int index, RegisterMask held) {
    RegisterMask dead = held & ~live_before(analysis, index);
    // A return clears every register anyway.
    if (!dead || instruction_is_return(&analysis->drafts[index].instruction))
        return;
    while (dead) {
        int first = __builtin_ctzll(dead);
        int count = 0;
        for (; first + count < GROUP_SIZE && dead >> (first + count) & 1; count++)
            dead &= ~((RegisterMask)1 << (first + count));
        PendingClear *clear = JOB_NEW(analysis->emitter->job, PendingClear);
        if (!clear)
            return;
        *clear = (PendingClear){{analysis->group * GROUP_SIZE + first, count}, analysis->facts[index].clears};
        analysis->facts[index].clears = clear;
    }
}

// Marks the operands whose values are not `needed` afterwards. They are taken from the last, so that in `x * x` only
// the second x is moved.
static void mark_moves(Liveness *analysis, int index, RegisterMask needed) {
    VmInstruction *instruction = &analysis->drafts[index].instruction;
    for (int position = INSTRUCTION_OPERANDS - 1; position >= 0; position--) {
        RegisterMask operand = group_mask(analysis, analysis->facts[index].reads[position]);
        if (opcode_info[instruction->opcode].operands[position] == OPERAND_IN && operand & ~needed)
            instruction->flags |= MOVE_A << position;
        needed |= operand;
    }
}

static void annotate(Liveness *analysis, int index) {
    const VmInstruction *instruction = &analysis->drafts[index].instruction;
    InstructionFacts *facts = &analysis->facts[index];
    RegisterMask after = live_after(analysis, index);
    RegisterMask written = group_mask(analysis, facts->writes);
    if (analysis->drafts[index].binding) {
        facts->unread |= (written & ~after) != 0;
        return;
    }
    // JUMP_IF_GIVEN only looks at its parameter, and cannot move it.
    RegisterMask kept = 0;
    if (instruction->opcode == OP_JUMP_IF_GIVEN)
        kept = group_mask(analysis, facts->reads[0]);
    mark_moves(analysis, index, (after & ~written) | kept);

    RegisterMask held = after | kept;
    if (instruction_falls_through(instruction)) {
        // NEXT writes its item only when it jumps.
        bool writes = instruction->opcode != OP_NEXT;
        clear_dead(analysis, index + 1, writes ? held | written : held);
    }
    if (instruction_is_jump(instruction))
        clear_dead(analysis, instruction->c, held | written);
}

// Sweeps until nothing changes. Without a backward jump, one sweep is enough.
static void solve(Liveness *analysis, CodeRange range) {
    analysis->range = range;
    for (int i = range.start; i < range.end; i++)
        analysis->facts[i].live = 0;
    bool changed = propagate(analysis);
    while (changed && analysis->has_loop)
        changed = propagate(analysis);
}

// Whether a value from outside the range is needed in it.
static bool is_entered_live(const Liveness *analysis) {
    CodeRange range = analysis->range;
    for (int i = range.start; i < range.end; i++) {
        const InstructionFacts *facts = &analysis->facts[i];
        if (facts->live && (i == range.start || facts->sources.start < range.start || facts->sources.end > range.end))
            return true;
    }
    return false;
}

static void analyse_group(Liveness *analysis, RegisterGroup *group, CodeRange region) {
    analysis->group = (int)(group - analysis->groups);
    // If no value passes into or out of the part that mentions the group, the group is dead in the rest of the region.
    bool is_local = false;
    if (!group->live) {
        solve(analysis, group->mentions);
        is_local = !is_entered_live(analysis);
    }
    if (!is_local)
        solve(analysis, region);
    for (int i = analysis->range.start; i < analysis->range.end; i++)
        annotate(analysis, i);
    group->live = live_before(analysis, region.start);
    group->mentions = (CodeRange){0, 0};
}

static void note_mention(Liveness *analysis, RegisterRun run, int index) {
    if (run.count == 0)
        return;
    assert(run.first + run.count <= analysis->emitter->register_count);
    for (int i = run.first / GROUP_SIZE; i <= (run.first + run.count - 1) / GROUP_SIZE; i++) {
        RegisterGroup *group = &analysis->groups[i];
        if (group->mentions.end == 0) {
            group->mentions = (CodeRange){index, index};
            group->next = analysis->mentioned;
            analysis->mentioned = group;
        }
        range_include(&group->mentions, index);
    }
}

static void find_jumps(Liveness *analysis) {
    for (int i = 0; i < analysis->count; i++) {
        analysis->facts[i].reach = i;
        analysis->facts[i].sources = (CodeRange){i, i + 1};
    }
    for (int i = 0; i < analysis->count; i++) {
        if (!instruction_is_jump(&analysis->drafts[i].instruction))
            continue;
        int target = analysis->drafts[i].instruction.c;
        assert(target >= 0 && target < analysis->count); // Every jump has been given its target.
        range_include(&analysis->facts[target].sources, i);
        // A forward jump may leave a region at its end, so it ties only the instructions before its target.
        CodeRange tied = {target, i + 1};
        if (target > i)
            tied = (CodeRange){i, target};
        InstructionFacts *last = &analysis->facts[tied.end - 1];
        if (tied.start < last->reach)
            last->reach = tied.start;
    }
}

// Finds the region that ends at an instruction, and what it mentions.
static CodeRange survey_region(Liveness *analysis, int end) {
    CodeRange region = {end - 1, end};
    analysis->has_loop = false;
    analysis->mentioned = NULL;
    for (int i = end - 1; i >= region.start; i--) {
        const VmInstruction *instruction = &analysis->drafts[i].instruction;
        const InstructionFacts *facts = &analysis->facts[i];
        analysis->has_loop |= instruction_is_jump(instruction) && instruction->c <= i;
        range_include(&region, facts->reach);
        note_mention(analysis, facts->writes, i);
        for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
            note_mention(analysis, facts->reads[position], i);
    }
    return region;
}

#ifndef NDEBUG
// Whether the code reads no register before it has written it, but for the parameters.
static bool starts_with_only_parameters(Liveness *analysis, int parameter_count) {
    Liveness at_group = *analysis;
    for (at_group.group = 0; at_group.group * GROUP_SIZE < analysis->emitter->register_count; at_group.group++)
        if (analysis->groups[at_group.group].live & ~group_mask(&at_group, (RegisterRun){0, parameter_count}))
            return false;
    return true;
}
#endif

static void analyse(Liveness *analysis, int parameter_count) {
    find_jumps(analysis);
    for (int end = analysis->count; end > 0;) {
        CodeRange region = survey_region(analysis, end);
        for (RegisterGroup *group = analysis->mentioned; group; group = group->next)
            analyse_group(analysis, group, region);
        end = region.start;
    }
    assert(starts_with_only_parameters(analysis, parameter_count));

    // A parameter that is never read is cleared on entry.
    analysis->range = (CodeRange){0, 0};
    for (analysis->group = 0; analysis->group * GROUP_SIZE < parameter_count; analysis->group++)
        clear_dead(analysis, 0, group_mask(analysis, (RegisterRun){0, parameter_count}));
}

// Leaves the marks out, puts the CLEARs in, and turns targets into distances.
static bool store_code(Liveness *analysis, Prototype *prototype) {
    int length = 0;
    for (int i = 0; i < analysis->count; i++) {
        analysis->facts[i].new_index = length;
        for (const PendingClear *clear = analysis->facts[i].clears; clear; clear = clear->next)
            length++;
        length += !analysis->drafts[i].binding;
    }
    Arena *arena = &analysis->emitter->builder->arena;
    VmInstruction *code = arena_alloc(arena, (size_t)length, sizeof *code);
    SourceSpan *spans = arena_alloc(arena, (size_t)length, sizeof *spans);
    if (!code || !spans)
        return false;
    int at = 0;
    for (int i = 0; i < analysis->count; i++) {
        const DraftInstruction *draft = &analysis->drafts[i];
        for (const PendingClear *clear = analysis->facts[i].clears; clear; clear = clear->next) {
            code[at] = (VmInstruction){OP_CLEAR, 0, clear->run.first, clear->run.count, 0};
            spans[at++] = draft->span;
        }
        if (draft->binding)
            continue;
        code[at] = draft->instruction;
        if (instruction_is_jump(&code[at]))
            code[at].c = analysis->facts[code[at].c].new_index - at;
        spans[at++] = draft->span;
    }
    assert(at == length);
    prototype->code = code;
    prototype->spans = spans;
    prototype->length = length;
    return true;
}

bool liveness_finish(Emitter *emitter, Prototype *prototype) {
    Arena *arena = &emitter->job->arena;
    size_t groups = (size_t)emitter->register_count / GROUP_SIZE + 1;
    Liveness analysis = {.emitter = emitter,
                         .drafts = emitter->drafts,
                         .facts = arena_alloc(arena, emitter->count, sizeof(InstructionFacts)),
                         .count = (int)emitter->count,
                         .groups = arena_alloc(arena, groups, sizeof(RegisterGroup))};
    if (arena->failed)
        return false;
    find_reads_and_writes(&analysis);
    analyse(&analysis, prototype->parameter_count);
    for (int i = 0; i < analysis.count; i++)
        if (analysis.facts[i].unread)
            unread_report(emitter->job, emitter->function, analysis.drafts[i].binding);
    if (arena->failed)
        return false;
    return store_code(&analysis, prototype);
}
