// Finds where each value dies, so that it is moved at its last use or cleared at once.
//
// The code is cut into regions that no jump crosses, and these are taken from the last to the first. Within a region
// the usual backward analysis runs on 64 registers at a time, only for the groups that the region mentions and, where
// that is enough, only on the part that mentions them. So a long script costs time in proportion to its length, however
// many names it has.
#include "lang/emit/emitter.h"

enum { GROUP_SIZE = 64, OPERANDS = 3 };
typedef uint64_t Mask; // of the registers in one group

typedef struct {
    int first, count;
} Run;

// Registers to clear before an instruction.
typedef struct Clear {
    Run run;
    struct Clear *next;
} Clear;

typedef struct {
    int start, end;
} Range; // of instructions

typedef struct {
    Run reads[OPERANDS], writes; // an IN operand is read at its own position
    int reach;                   // the earliest instruction that a jump ties to the same region as this one
    Range sources;               // spans this instruction and the jumps to it
    int new_index;
    bool unread; // a mark whose value is never read
    Mask live;   // before the instruction, in the group at hand
    Clear *clears;
} Facts;

typedef struct Group {
    Mask live;          // after the region at hand
    Range mentions;     // in that region; empty if there are none
    struct Group *next; // that is mentioned there
} Group;

typedef struct {
    Emitter *emitter;
    Step *steps;
    Facts *facts;
    int count;
    Group *groups, *mentioned;
    bool has_loop; // in the region at hand
    int group;
    Range range; // the part of the region that is being analysed for that group
} Analysis;

static void range_include(Range *range, int index) {
    if (index < range->start)
        range->start = index;
    if (index >= range->end)
        range->end = index + 1;
}

static bool is_jump(const Instruction *instruction) {
    return opcode_info[instruction->opcode].operands[2] == OPERAND_TARGET;
}

static bool is_return(const Instruction *instruction) {
    return instruction->opcode == OP_RETURN || instruction->opcode == OP_RETURN_RUN;
}

static bool falls_through(const Instruction *instruction) {
    return instruction->opcode != OP_JUMP && !is_return(instruction);
}

static int run_length(const Emitter *emitter, const Instruction *instruction) {
    Program program = {.prototypes = emitter->builder->prototypes, .constants = emitter->builder->constants};
    return bytecode_run_length(&program, instruction);
}

static void describe_operand(const Emitter *emitter, const Instruction *instruction, int position, Facts *facts) {
    int first = position == 0 ? instruction->a : position == 1 ? instruction->b : instruction->c;
    Opcode opcode = instruction->opcode;
    Run one = {first, 1}, *read = &facts->reads[position];
    switch (opcode_info[opcode].operands[position]) {
    case OPERAND_IN: *read = one; break;
    case OPERAND_OUT: facts->writes = one; break;
    case OPERAND_INOUT: *read = facts->writes = one; break;
    case OPERAND_RUN: *read = (Run){first, run_length(emitter, instruction)}; break;
    case OPERAND_OUTS: facts->writes = (Run){first, instruction->c}; break;
    case OPERAND_KILL: *read = (Run){first, instruction->b}; break;
    case OPERAND_LOOP:
        *read = (Run){first, opcode == OP_NEXT ? LOOP_REGISTERS : opcode == OP_ITERATE ? 1 : instruction->b};
        facts->writes = (Run){first, LOOP_REGISTERS};
        break;
    case OPERAND_CALLEE:
        *read = opcode == OP_CALL_SIBLING || opcode == OP_TAIL_CALL_SIBLING ? (Run){first + 1, instruction->b}
                                                                            : (Run){first, instruction->b + 1};
        facts->writes = one;
        break;
    case OPERAND_ARGUMENTS:
        *read = (Run){first, instruction->b};
        facts->writes = one;
        break;
    default: break;
    }
}

static void describe(Analysis *analysis) {
    for (int i = 0; i < analysis->count; i++) {
        const Instruction *instruction = &analysis->steps[i].instruction;
        for (int position = 0; position < OPERANDS; position++)
            describe_operand(analysis->emitter, instruction, position, &analysis->facts[i]);
    }
}

static Mask mask_of(const Analysis *analysis, Run run) {
    int first = run.first - analysis->group * GROUP_SIZE, end = first + run.count;
    if (run.count == 0 || first >= GROUP_SIZE || end <= 0)
        return 0;
    return (first > 0 ? ~(Mask)0 << first : ~(Mask)0) & (end < GROUP_SIZE ? ~(~(Mask)0 << end) : ~(Mask)0);
}

static Mask live_before(const Analysis *analysis, int index) {
    bool is_inside = index >= analysis->range.start && index < analysis->range.end;
    return is_inside ? analysis->facts[index].live : analysis->groups[analysis->group].live;
}

static Mask live_after(const Analysis *analysis, int index) {
    const Instruction *instruction = &analysis->steps[index].instruction;
    return (falls_through(instruction) ? live_before(analysis, index + 1) : 0) |
           (is_jump(instruction) ? live_before(analysis, instruction->c) : 0);
}

// Gives whether anything changed.
static bool propagate(Analysis *analysis) {
    bool changed = false;
    for (int i = analysis->range.end - 1; i >= analysis->range.start; i--) {
        Facts *facts = &analysis->facts[i];
        Mask live = live_after(analysis, i);
        if (!analysis->steps[i].binding) {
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
static void clear_dead(Analysis *analysis, int index, Mask held) {
    Mask dead = held & ~live_before(analysis, index);
    if (!dead || is_return(&analysis->steps[index].instruction))
        return;
    while (dead) {
        int first = __builtin_ctzll(dead), count = 0;
        for (; first + count < GROUP_SIZE && dead >> (first + count) & 1; count++)
            dead &= ~((Mask)1 << (first + count));
        Clear *clear = JOB_NEW(analysis->emitter->job, Clear);
        if (!clear)
            return;
        *clear = (Clear){{analysis->group * GROUP_SIZE + first, count}, analysis->facts[index].clears};
        analysis->facts[index].clears = clear;
    }
}

static void mark_moves(Analysis *analysis, int index, Mask needed) {
    Instruction *instruction = &analysis->steps[index].instruction;
    for (int position = OPERANDS - 1; position >= 0; position--) {
        Mask operand = mask_of(analysis, analysis->facts[index].reads[position]);
        if (opcode_info[instruction->opcode].operands[position] == OPERAND_IN && operand & ~needed)
            instruction->flags |= MOVE_A << position;
        needed |= operand;
    }
}

static void annotate(Analysis *analysis, int index) {
    const Instruction *instruction = &analysis->steps[index].instruction;
    Facts *facts = &analysis->facts[index];
    Mask after = live_after(analysis, index), written = mask_of(analysis, facts->writes);
    if (analysis->steps[index].binding) {
        facts->unread |= (written & ~after) != 0;
        return;
    }
    Mask kept = instruction->opcode == OP_JUMP_IF_GIVEN ? mask_of(analysis, facts->reads[0]) : 0;
    mark_moves(analysis, index, (after & ~written) | kept);
    // NEXT writes its item only when it jumps.
    if (falls_through(instruction))
        clear_dead(analysis, index + 1, after | kept | (instruction->opcode == OP_NEXT ? 0 : written));
    if (is_jump(instruction))
        clear_dead(analysis, instruction->c, after | kept | written);
}

static void solve(Analysis *analysis, Range range) {
    analysis->range = range;
    for (int i = range.start; i < range.end; i++)
        analysis->facts[i].live = 0;
    while (propagate(analysis) && analysis->has_loop)
        continue;
}

// Whether a value from outside the range is needed in it.
static bool is_entered_live(const Analysis *analysis) {
    Range range = analysis->range;
    for (int i = range.start; i < range.end; i++) {
        const Facts *facts = &analysis->facts[i];
        if (facts->live && (i == range.start || facts->sources.start < range.start || facts->sources.end > range.end))
            return true;
    }
    return false;
}

static void analyse_group(Analysis *analysis, Group *group, Range region) {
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
    group->mentions = (Range){0, 0};
}

static void note_mention(Analysis *analysis, Run run, int index) {
    for (int i = run.first / GROUP_SIZE; run.count && i <= (run.first + run.count - 1) / GROUP_SIZE; i++) {
        Group *group = &analysis->groups[i];
        if (group->mentions.end == 0) {
            *group = (Group){group->live, {index, index}, analysis->mentioned};
            analysis->mentioned = group;
        }
        range_include(&group->mentions, index);
    }
}

static void find_jumps(Analysis *analysis) {
    for (int i = 0; i < analysis->count; i++) {
        analysis->facts[i].reach = i;
        analysis->facts[i].sources = (Range){i, i + 1};
    }
    for (int i = 0; i < analysis->count; i++) {
        if (!is_jump(&analysis->steps[i].instruction))
            continue;
        int target = analysis->steps[i].instruction.c;
        range_include(&analysis->facts[target].sources, i);
        // A forward jump may leave a region at its end, so it ties only the instructions before its target.
        int first = target > i ? i : target, last = target > i ? target - 1 : i;
        if (first < analysis->facts[last].reach)
            analysis->facts[last].reach = first;
    }
}

// Finds the region that ends at an instruction, and what it mentions.
static Range survey_region(Analysis *analysis, int end) {
    Range region = {end - 1, end};
    analysis->has_loop = false;
    analysis->mentioned = NULL;
    for (int i = end - 1; i >= region.start; i--) {
        const Instruction *instruction = &analysis->steps[i].instruction;
        const Facts *facts = &analysis->facts[i];
        analysis->has_loop |= is_jump(instruction) && instruction->c <= i;
        range_include(&region, facts->reach);
        note_mention(analysis, facts->writes, i);
        for (int position = 0; position < OPERANDS; position++)
            note_mention(analysis, facts->reads[position], i);
    }
    return region;
}

static void analyse(Analysis *analysis, int parameter_count) {
    find_jumps(analysis);
    for (int end = analysis->count; end > 0;) {
        Range region = survey_region(analysis, end);
        for (Group *group = analysis->mentioned; group; group = group->next)
            analyse_group(analysis, group, region);
        end = region.start;
    }
    analysis->range = (Range){0, 0};
    for (analysis->group = 0; analysis->group * GROUP_SIZE < parameter_count; analysis->group++)
        clear_dead(analysis, 0, mask_of(analysis, (Run){0, parameter_count}));
}

static void report_unread(Job *job, const Function *function, const Node *name) {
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
static bool store_code(Analysis *analysis, Prototype *prototype) {
    int length = 0;
    for (int i = 0; i < analysis->count; i++) {
        analysis->facts[i].new_index = length;
        for (const Clear *clear = analysis->facts[i].clears; clear; clear = clear->next)
            length++;
        length += !analysis->steps[i].binding;
    }
    Arena *arena = &analysis->emitter->builder->arena;
    Instruction *code = arena_alloc(arena, (size_t)length, sizeof *code);
    Span *spans = arena_alloc(arena, (size_t)length, sizeof *spans);
    if (!code || !spans)
        return false;
    for (int i = 0, at = 0; i < analysis->count; i++) {
        const Step *step = &analysis->steps[i];
        for (const Clear *clear = analysis->facts[i].clears; clear; clear = clear->next) {
            code[at] = (Instruction){OP_CLEAR, 0, clear->run.first, clear->run.count, 0};
            spans[at++] = step->span;
        }
        if (step->binding)
            continue;
        code[at] = step->instruction;
        if (is_jump(&code[at]))
            code[at].c = analysis->facts[code[at].c].new_index - at;
        spans[at++] = step->span;
    }
    prototype->code = code;
    prototype->spans = spans;
    prototype->length = length;
    return true;
}

bool liveness_finish(Emitter *emitter, Prototype *prototype) {
    Arena *arena = &emitter->job->arena;
    size_t groups = (size_t)emitter->register_count / GROUP_SIZE + 1;
    Analysis analysis = {.emitter = emitter,
                         .steps = emitter->steps,
                         .facts = arena_alloc(arena, emitter->count, sizeof(Facts)),
                         .count = (int)emitter->count,
                         .groups = arena_alloc(arena, groups, sizeof(Group))};
    if (arena->failed)
        return false;
    describe(&analysis);
    analyse(&analysis, prototype->parameter_count);
    for (int i = 0; i < analysis.count; i++)
        if (analysis.facts[i].unread)
            report_unread(emitter->job, emitter->function, analysis.steps[i].binding);
    return !arena->failed && store_code(&analysis, prototype);
}
