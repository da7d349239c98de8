#include "lang/emit/holder.h"

// Reads are compared in pairs, so past this many the rest are left alone.
enum { MAX_READS = 256 };

// A block of an `if` around a read.
typedef struct Arm {
    const AstNode *choice, *block;
    const struct Arm *outer;
} Arm;

typedef struct {
    const Arm *arm;
    bool in_loop;
} Surroundings;

typedef struct Read {
    const AstNode *path; // the whole of it
    Surroundings around;
    bool done;
    struct Read *next;
} Read;

struct Holder {
    Variable variable;
    CompileJob *job;
    const AstNode *base, *replaced, *end;
    Read *reads;
    int read_count;
    bool has_lost_count; // Then nothing is taken.
};

// The first steps of a path, or all of a shorter one.
static const AstNode *path_start(const AstNode *path, int length) {
    for (int extra = ast_path_length(path) - length; extra > 0; extra--)
        path = path->first;
    return path;
}

// The key of `.a` or `["a"]`, or NULL.
static const Symbol *step_key(const AstNode *step) {
    if (step->kind == NODE_MEMBER)
        return step->symbol;
    if (step->count == 2 && step->last->kind == NODE_STRING)
        return step->last->symbol;
    return NULL;
}

static bool is_same_value(const AstNode *a, const AstNode *b);

static bool are_same_values(const AstNode *a, const AstNode *b) {
    for (; a && b; a = a->next, b = b->next)
        if (!is_same_value(a, b))
            return false;
    return !a && !b;
}

static bool is_same_step(const AstNode *a, const AstNode *b) {
    if (step_key(a) || step_key(b))
        return step_key(a) == step_key(b);
    return are_same_values(a->first->next, b->first->next);
}

// Whether two expressions are sure to be equal, as long as none of their names is rebound.
static bool is_same_value(const AstNode *a, const AstNode *b) {
    if (ast_is_step(a) && ast_is_step(b))
        return is_same_step(a, b) && is_same_value(a->first, b->first);
    if (a->kind != b->kind)
        return false;
    switch (a->kind) {
    case NODE_NAME: return a->variable == b->variable;
    case NODE_INTEGER: return a->integer == b->integer;
    case NODE_STRING: return a->symbol == b->symbol;
    case NODE_OPERATION: return a->op == b->op && is_same_value(a->first, b->first);
    case NODE_CHAIN:
    case NODE_NEGATE: return are_same_values(a->first, b->first);
    default: return false;
    }
}

static bool are_different_steps(const AstNode *a, const AstNode *b) {
    if (step_key(a) && step_key(b))
        return step_key(a) != step_key(b);
    if (a->count != 2 || b->count != 2 || a->last->kind != NODE_INTEGER || b->last->kind != NODE_INTEGER)
        return false;
    return a->last->integer != b->last->integer && (a->last->integer < 0) == (b->last->integer < 0);
}

// Whether two paths from one value are sure to lead to parts that have nothing in common.
static bool are_apart(const AstNode *a, const AstNode *b) {
    a = path_start(a, ast_path_length(b));
    b = path_start(b, ast_path_length(a));
    for (; ast_is_step(a); a = a->first, b = b->first)
        if (are_different_steps(a, b))
            return true;
    return false;
}

static bool starts_with_steps(const AstNode *path, const AstNode *start) {
    path = path_start(path, ast_path_length(start));
    for (; ast_is_step(start); path = path->first, start = start->first)
        if (!ast_is_step(path) || !is_same_step(path, start))
            return false;
    return true;
}

static bool is_function(const AstNode *node) {
    return node->kind == NODE_FUNCTION || node->kind == NODE_DO;
}

static bool mentions(const AstNode *node, const Variable *variable) {
    if (node->kind == NODE_NAME)
        return node->variable == variable;
    FOR_EACH_CHILD (child, node)
        if (mentions(child, variable))
            return true;
    return false;
}

// Whether evaluating `node` may rebind a name that `subject` has.
static bool may_change(const AstNode *node, const AstNode *subject) {
    if (node->kind == NODE_NAME)
        return node->rebinds && mentions(subject, node->variable);
    if (is_function(node))
        return false;
    FOR_EACH_CHILD (child, node)
        if (may_change(child, subject))
            return true;
    return false;
}

static bool captures(const FunctionScope *function, const Variable *variable) {
    for (size_t i = 0; i < function->captures->count; i++)
        if (function->captures->items[i] == variable)
            return true;
    return false;
}

bool holder_can_be_variable(const Variable *variable, const AstNode *node) {
    if (node->kind == NODE_NAME)
        return !node->rebinds || node->variable != variable;
    if (is_function(node))
        return !captures(node->function, variable);
    if (node->kind == NODE_BREAK || node->kind == NODE_CONTINUE)
        return false;
    FOR_EACH_CHILD (child, node)
        if (!holder_can_be_variable(variable, child))
            return false;
    return true;
}

// If a path starts with the base, it is made to start with the holder, and noted.
static void redirect_path(Holder *holder, AstNode *path, Surroundings around) {
    AstNode *start = (AstNode *)path_start(path, ast_path_length(holder->base));
    if (!is_same_value(start, holder->base))
        return;
    *start = (AstNode){.kind = NODE_NAME,
                       .span = start->span,
                       .extent = start->extent,
                       .next = start->next,
                       .variable = &holder->variable};
    Read *read = holder->read_count++ < MAX_READS ? JOB_NEW(holder->job, Read) : NULL;
    if (!read) {
        holder->has_lost_count = true;
        return;
    }
    *read = (Read){.path = path, .around = around, .next = holder->reads};
    holder->reads = read;
}

static void redirect(Holder *holder, AstNode *node, Surroundings around);

static void redirect_arm(Holder *holder, const AstNode *choice, AstNode *block, Surroundings around) {
    Arm *arm = JOB_NEW(holder->job, Arm);
    if (!arm)
        return;
    *arm = (Arm){choice, block, around.arm};
    around.arm = arm;
    redirect(holder, block, around);
}

static void redirect(Holder *holder, AstNode *node, Surroundings around) {
    if (is_function(node))
        return;
    if (node->kind == NODE_NAME || ast_is_step(node)) {
        redirect_path(holder, node, around);
        for (; ast_is_step(node); node = node->first)
            for (AstNode *item = node->first->next; item; item = item->next)
                redirect(holder, item, around);
        if (node->kind != NODE_NAME)
            redirect(holder, node, around);
        return;
    }
    around.in_loop |= node->kind == NODE_FOR || node->kind == NODE_WHILE;
    bool is_condition = true;
    FOR_EACH_CHILD (child, node) {
        if (node->kind == NODE_IF && (!is_condition || !child->next))
            redirect_arm(holder, node, child, around);
        else
            redirect(holder, child, around);
        is_condition = !is_condition;
    }
}

Holder *holder_open(Emitter *emitter, const AstNode *base, int index, const AstNode *replaced, const AstNode *first,
                    const AstNode *end) {
    const AstNode *root = ast_path_root(base);
    if (root->kind != NODE_NAME || root->variable->place != PLACE_REGISTER)
        return NULL;
    for (const AstNode *node = first; node != end; node = node->next) {
        if (!node->has_block)
            continue;
        if (may_change(node, base) || (replaced && ast_is_step(replaced) && may_change(node, replaced)))
            return NULL;
    }
    Holder *holder = JOB_NEW(emitter->job, Holder);
    if (!holder)
        return NULL;
    *holder = (Holder){.variable = {.place = PLACE_REGISTER, .index = index, .holder = holder},
                       .job = emitter->job,
                       .base = base,
                       .replaced = replaced,
                       .end = end};
    // The tree is the code generator's to change, since nothing reads it afterwards.
    for (AstNode *node = (AstNode *)first; node != end; node = node->next)
        redirect(holder, node, (Surroundings){0});
    return holder;
}

// How many of a path's first steps lead to a part that is being replaced, or 0 if none do.
static int replaced_length(const Holder *holder, const AstNode *path) {
    const AstNode *replaced = holder->replaced;
    if (!replaced)
        return 1;
    if (ast_is_step(replaced))
        return starts_with_steps(path, replaced) ? ast_path_length(replaced) : 0;
    const Symbol *key = step_key(path_start(path, 1));
    for (const AstNode *field = replaced; field != holder->end; field = field->next)
        if (field->symbol == key)
            return 1;
    return 0;
}

static bool are_exclusive(const Arm *first, const Arm *second) {
    for (const Arm *a = first; a; a = a->outer)
        for (const Arm *b = second; b; b = b->outer)
            if (a->choice == b->choice)
                return a->block != b->block;
    return false;
}

// A read of the holder's whole value is never done, since an instruction may use the register at any later time.
static bool is_done_with(const Holder *holder, const AstNode *path, const Read *taker) {
    if (holder->has_lost_count)
        return false;
    for (const Read *read = holder->reads; read; read = read->next) {
        // An inner holder may have taken the read over.
        if (read == taker || read->done || ast_path_root(read->path)->variable != &holder->variable)
            continue;
        if (!are_apart(read->path, path) && !(taker && are_exclusive(read->around.arm, taker->around.arm)))
            return false;
    }
    return true;
}

bool holder_is_done_with(const Holder *holder, const AstNode *path) {
    return holder && is_done_with(holder, path, NULL);
}

static Holder *holder_of(const AstNode *path) {
    const AstNode *root = ast_path_root(path);
    return root->kind == NODE_NAME ? root->variable->holder : NULL;
}

static Read *find_read(const Holder *holder, const AstNode *path) {
    Read *read = holder ? holder->reads : NULL;
    while (read && read->path != path)
        read = read->next;
    return read;
}

const AstNode *holder_begin_read(const AstNode *node) {
    const Holder *holder = holder_of(node);
    const Read *read = find_read(holder, node);
    if (!read || read->around.in_loop)
        return NULL;
    int shortest = replaced_length(holder, node);
    if (shortest == 0)
        return NULL;
    // The more is taken, the fewer references are left to what was read earlier.
    for (int length = shortest; length <= ast_path_length(node); length++)
        if (is_done_with(holder, path_start(node, length), read))
            return path_start(node, length);
    return NULL;
}

// Only now is the read done: until here, one among its indices could have taken the part that it needs.
void holder_end_read(const AstNode *node) {
    Read *read = find_read(holder_of(node), node);
    if (read)
        read->done = true;
}
