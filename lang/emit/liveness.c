// Finds where each value dies, so that it is moved at its last use or cleared at once.
//
// The code is cut into regions that no jump crosses, and these are taken from the last to the first. Within a region
// the usual backward analysis runs on 64 registers at a time, only for the groups that the region mentions and, where
// that is enough, only on the part that mentions them. So a long script costs time in proportion to its length, however
// many names it has.
#include "lang/emit/emitter.h"

enum { GROUP_SIZE = 64, OPERANDS = 3 };
typedef uint64_t RegisterMask; // of the registers in one group

typedef struct {
    int first, count;
} RegisterRun;

// Registers to clear before an instruction.
typedef struct PendingClear {
    RegisterRun run;
    struct PendingClear *next;
} PendingClear;

typedef struct {
    int start, end;
} CodeRange; // of instructions

typedef struct {
    RegisterRun reads[OPERANDS], writes; // an IN operand is read at its own position
    int reach;                           // the earliest instruction that a jump ties to the same region as this one
    CodeRange sources;                   // spans this instruction and the jumps to it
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

static bool is_jump(const VmInstruction *instruction) {
    return opcode_info[instruction->opcode].operands[2] == OPERAND_TARGET;
}

static bool is_return(const VmInstruction *instruction) {
    return instruction->opcode == OP_RETURN || instruction->opcode == OP_RETURN_RUN;
}

static bool falls_through(const VmInstruction *instruction) {
    return instruction->opcode != OP_JUMP && !is_return(instruction);
}

static int run_length(const Emitter *emitter, const VmInstruction *instruction) {
    Program program = {.prototypes = emitter->builder->prototypes, .constants = emitter->builder->constants};
    return bytecode_run_length(&program, instruction);
}

static void describe_operand(const Emitter *emitter, const VmInstruction *instruction, int position,
                             InstructionFacts *facts) {
    int first = position == 0 ? instruction->a : position == 1 ? instruction->b : instruction->c;
    VmOpcode opcode = instruction->opcode;
    RegisterRun one = {first, 1}, *read = &facts->reads[position];
    switch (opcode_info[opcode].operands[position]) {
    case OPERAND_IN: *read = one; break;
    case OPERAND_OUT: facts->writes = one; break;
    case OPERAND_INOUT: *read = facts->writes = one; break;
    case OPERAND_RUN: *read = (RegisterRun){first, run_length(emitter, instruction)}; break;
    case OPERAND_OUTS: facts->writes = (RegisterRun){first, instruction->c}; break;
    case OPERAND_KILL: *read = (RegisterRun){first, instruction->b}; break;
    case OPERAND_LOOP:
        *read = (RegisterRun){first, opcode == OP_NEXT ? LOOP_REGISTERS : opcode == OP_ITERATE ? 1 : instruction->b};
        facts->writes = (RegisterRun){first, LOOP_REGISTERS};
        break;
    case OPERAND_CALLEE:
        *read = opcode == OP_CALL_SIBLING || opcode == OP_TAIL_CALL_SIBLING ? (RegisterRun){first + 1, instruction->b}
                                                                            : (RegisterRun){first, instruction->b + 1};
        facts->writes = one;
        break;
    case OPERAND_ARGUMENTS:
        *read = (RegisterRun){first, instruction->b};
        facts->writes = one;
        break;
    default: break;
    }
}

static void describe(Liveness *analysis) {
    for (int i = 0; i < analysis->count; i++) {
        const VmInstruction *instruction = &analysis->drafts[i].instruction;
        for (int position = 0; position < OPERANDS; position++)
            describe_operand(analysis->emitter, instruction, position, &analysis->facts[i]);
    }
}

static RegisterMask mask_of(const Liveness *analysis, RegisterRun run) {
    int first = run.first - analysis->group * GROUP_SIZE, end = first + run.count;
    if (run.count == 0 || first >= GROUP_SIZE || end <= 0)
        return 0;
    return (first > 0 ? ~(RegisterMask)0 << first : ~(RegisterMask)0) &
           (end < GROUP_SIZE ? ~(~(RegisterMask)0 << end) : ~(RegisterMask)0);
}

static RegisterMask live_before(const Liveness *analysis, int index) {
    bool is_inside = index >= analysis->range.start && index < analysis->range.end;
    return is_inside ? analysis->facts[index].live : analysis->groups[analysis->group].live;
}

static RegisterMask live_after(const Liveness *analysis, int index) {
    const VmInstruction *instruction = &analysis->drafts[index].instruction;
    return (falls_through(instruction) ? live_before(analysis, index + 1) : 0) |
           (is_jump(instruction) ? live_before(analysis, instruction->c) : 0);
}

// Gives whether anything changed.
static bool propagate(Liveness *analysis) {
    bool changed = false;
    for (int i = analysis->range.end - 1; i >= analysis->range.start; i--) {
        InstructionFacts *facts = &analysis->facts[i];
        RegisterMask live = live_after(analysis, i);
        if (!analysis->drafts[i].binding) {
            live &= ~mask_of(analysis, facts->writes);
            for (int position = 0; position < OPERANDS; position++)
                live |= mask_of(analysis, facts->reads[position]);
        }
        changed |= live != facts->live;
        facts->live = live;
    }
    return changed;
}

// Of the registers that may hold a value on the way to an instruction, clears those that are dead there.
static void clear_dead(Liveness *analysis, int index, RegisterMask held) {
    RegisterMask dead = held & ~live_before(analysis, index);
    if (!dead || is_return(&analysis->drafts[index].instruction))
        return;
    while (dead) {
        int first = __builtin_ctzll(dead), count = 0;
        for (; first + count < GROUP_SIZE && dead >> (first + count) & 1; count++)
            dead &= ~((RegisterMask)1 << (first + count));
        PendingClear *clear = JOB_NEW(analysis->emitter->job, PendingClear);
        if (!clear)
            return;
        *clear = (PendingClear){{analysis->group * GROUP_SIZE + first, count}, analysis->facts[index].clears};
        analysis->facts[index].clears = clear;
    }
}

static void mark_moves(Liveness *analysis, int index, RegisterMask needed) {
    VmInstruction *instruction = &analysis->drafts[index].instruction;
    for (int position = OPERANDS - 1; position >= 0; position--) {
        RegisterMask operand = mask_of(analysis, analysis->facts[index].reads[position]);
        if (opcode_info[instruction->opcode].operands[position] == OPERAND_IN && operand & ~needed)
            instruction->flags |= MOVE_A << position;
        needed |= operand;
    }
}

static void annotate(Liveness *analysis, int index) {
    const VmInstruction *instruction = &analysis->drafts[index].instruction;
    InstructionFacts *facts = &analysis->facts[index];
    RegisterMask after = live_after(analysis, index), written = mask_of(analysis, facts->writes);
    if (analysis->drafts[index].binding) {
        facts->unread |= (written & ~after) != 0;
        return;
    }
    RegisterMask kept = instruction->opcode == OP_JUMP_IF_GIVEN ? mask_of(analysis, facts->reads[0]) : 0;
    mark_moves(analysis, index, (after & ~written) | kept);
    // NEXT writes its item only when it jumps.
    if (falls_through(instruction))
        clear_dead(analysis, index + 1, after | kept | (instruction->opcode == OP_NEXT ? 0 : written));
    if (is_jump(instruction))
        clear_dead(analysis, instruction->c, after | kept | written);
}

static void solve(Liveness *analysis, CodeRange range) {
    analysis->range = range;
    for (int i = range.start; i < range.end; i++)
        analysis->facts[i].live = 0;
    while (propagate(analysis) && analysis->has_loop)
        continue;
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
    for (int i = run.first / GROUP_SIZE; run.count && i <= (run.first + run.count - 1) / GROUP_SIZE; i++) {
        RegisterGroup *group = &analysis->groups[i];
        if (group->mentions.end == 0) {
            *group = (RegisterGroup){group->live, {index, index}, analysis->mentioned};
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
        if (!is_jump(&analysis->drafts[i].instruction))
            continue;
        int target = analysis->drafts[i].instruction.c;
        range_include(&analysis->facts[target].sources, i);
        // A forward jump may leave a region at its end, so it ties only the instructions before its target.
        int first = target > i ? i : target, last = target > i ? target - 1 : i;
        if (first < analysis->facts[last].reach)
            analysis->facts[last].reach = first;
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
        analysis->has_loop |= is_jump(instruction) && instruction->c <= i;
        range_include(&region, facts->reach);
        note_mention(analysis, facts->writes, i);
        for (int position = 0; position < OPERANDS; position++)
            note_mention(analysis, facts->reads[position], i);
    }
    return region;
}

static void analyse(Liveness *analysis, int parameter_count) {
    find_jumps(analysis);
    for (int end = analysis->count; end > 0;) {
        CodeRange region = survey_region(analysis, end);
        for (RegisterGroup *group = analysis->mentioned; group; group = group->next)
            analyse_group(analysis, group, region);
        end = region.start;
    }
    analysis->range = (CodeRange){0, 0};
    for (analysis->group = 0; analysis->group * GROUP_SIZE < parameter_count; analysis->group++)
        clear_dead(analysis, 0, mask_of(analysis, (RegisterRun){0, parameter_count}));
}

static void report_unread(CompileJob *job, const FunctionScope *function, const AstNode *name) {
    const char *text = job_excerpt(job, name->span);
    const char *what = function->kind == PROTOTYPE_BLOCK ? "`do` block" : "function";
    if (!name->rebinds && job->options->kind == SOURCE_LIBRARY_MODULE)
        return;
    // In the REPL, a local name may meet an outer one only because of what was entered long ago.
    bool is_certain = name->rebinds || job->options->kind != SOURCE_ENTRY;
    job_report(job, (Diagnostic){.severity = is_certain ? SEVERITY_ERROR : SEVERITY_WARNING,
                                 .span = name->span,
                                 .cause = job_format(
                                     job, "this new value of `%s` is never read, and nothing outside the %s can see it",
                                     text, what),
                                 .hint = "give it back in the result and carry it with `scan` or `fold`, or keep it in "
                                         "a `ref` and change it with `modify`"});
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
    for (int i = 0, at = 0; i < analysis->count; i++) {
        const DraftInstruction *draft = &analysis->drafts[i];
        for (const PendingClear *clear = analysis->facts[i].clears; clear; clear = clear->next) {
            code[at] = (VmInstruction){OP_CLEAR, 0, clear->run.first, clear->run.count, 0};
            spans[at++] = draft->span;
        }
        if (draft->binding)
            continue;
        code[at] = draft->instruction;
        if (is_jump(&code[at]))
            code[at].c = analysis->facts[code[at].c].new_index - at;
        spans[at++] = draft->span;
    }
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
    describe(&analysis);
    analyse(&analysis, prototype->parameter_count);
    for (int i = 0; i < analysis.count; i++)
        if (analysis.facts[i].unread)
            report_unread(emitter->job, emitter->function, analysis.drafts[i].binding);
    return !arena->failed && store_code(&analysis, prototype);
}
