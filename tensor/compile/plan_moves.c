// Bringing the outputs of a body to where the next round, or what follows a branch, looks for them.
//
// Most need no copy. They have been updated in place, or can be computed straight into their target, since what lay
// there has had its last use by then.
#include "tensor/compile/plan_record.h"

typedef struct {
    Tensor *source; // a slot
    size_t target;
    bool pending;
} Move;

typedef struct {
    Recorder *recorder;
    BodyExtent body;
    Move *moves;
    int count;
    // The copies, in order. There are at most two for each move.
    Tensor **from, **to;
    int copy_count;
} Mover;

bool ts_slot_fills_region(const Plan *plan, const Tensor *slot) {
    if (ts_slot(slot)->home == IN_CONSTANT)
        return false;
    const Region *region = &plan->regions[ts_slot(slot)->region];
    return region->home == IN_ARENA && slot->contiguous && ts_bytes(slot) == region->bytes;
}

static bool uses_region(const Plan *plan, const Step *step, size_t region) {
    for (int i = 0; i < step->input_count + step->output_count; i++)
        if (ts_lies_in(plan, step->tensors[i], region))
            return true;
    return false;
}

// Whether the body makes the source only after it has finished with the target.
static bool may_merge(const Mover *mover, const Move *move) {
    const Plan *plan = mover->recorder->plan;
    if (!ts_slot_fills_region(plan, move->source))
        return false;
    size_t source = ts_slot(move->source)->region;
    if (source < mover->body.first_region || plan->regions[source].merged_into != source)
        return false;
    for (size_t step = plan->regions[source].first_step; step <= mover->body.closing_step; step++)
        if (uses_region(plan, &plan->steps[step], move->target))
            return false;
    return true;
}

static void merge(Plan *plan, size_t source, size_t target) {
    Region *from = &plan->regions[source];
    Region *into = &plan->regions[target];
    from->merged_into = target;
    if (from->first_step < into->first_step)
        into->first_step = from->first_step;
    if (from->last_step > into->last_step)
        into->last_step = from->last_step;
}

static bool needs_copy(const Mover *mover, const Move *move) {
    Plan *plan = mover->recorder->plan;
    if (move->source->unset || move->source->size == 0)
        return false;
    if (may_merge(mover, move))
        merge(plan, ts_slot(move->source)->region, move->target);
    return !ts_slot_fills_region(plan, move->source) || !ts_lies_in(plan, move->source, move->target);
}

// Gives the slot that it copies to.
static Tensor *add_copy(Mover *mover, Tensor *source, size_t region) {
    Tensor *slot = ts_recorder_slot_in(mover->recorder, region, source, mover->body.closing_step);
    mover->from[mover->copy_count] = source;
    mover->to[mover->copy_count] = slot;
    mover->copy_count++;
    return slot;
}

// A move that has yet to read from a region, or NULL.
static Move *reader_of(const Mover *mover, size_t region) {
    for (int i = 0; i < mover->count; i++)
        if (mover->moves[i].pending && ts_lies_in(mover->recorder->plan, mover->moves[i].source, region))
            return &mover->moves[i];
    return NULL;
}

static bool set_aside(Mover *mover, Move *move) {
    size_t spare;
    if (!ts_recorder_add_region(mover->recorder, ts_bytes(move->source), mover->body.closing_step, &spare))
        return false;
    move->source = add_copy(mover, move->source, spare);
    return move->source != NULL;
}

// Makes the moves whose targets nothing waits to read. If there are none, they form a cycle, which a copy breaks.
static bool order_copies(Mover *mover) {
    for (;;) {
        Move *obstacle = NULL;
        int made_before = mover->copy_count;
        for (int i = 0; i < mover->count; i++) {
            Move *move = &mover->moves[i];
            if (!move->pending)
                continue;
            Move *reader = reader_of(mover, move->target);
            if (reader) {
                obstacle = reader;
                continue;
            }
            move->pending = false;
            if (!add_copy(mover, move->source, move->target))
                return false;
        }
        if (!obstacle)
            return true;
        if (mover->copy_count == made_before && !set_aside(mover, obstacle))
            return false;
    }
}

static bool give_to_step(const Mover *mover, Step *step) {
    int count = mover->copy_count;
    Tensor **tensors = ts_alloc_array((size_t)count, 2 * sizeof(Tensor *));
    if (!tensors)
        return false;
    for (int i = 0; i < count; i++) {
        tensors[i] = mover->from[i];
        tensors[count + i] = mover->to[i];
    }
    ts_free(step->tensors);
    *step = (Step){step->kind, count, count, tensors, .place = step->place, .partner = step->partner};
    ts_estimate_step(step);
    return true;
}

bool ts_record_moves(Recorder *recorder, BodyExtent body, const size_t *targets) {
    Step *closing = &recorder->plan->steps[body.closing_step];
    Mover mover = {.recorder = recorder, .body = body, .count = closing->input_count};
    size_t count = (size_t)mover.count;
    mover.moves = ts_alloc_array(count, sizeof(Move) + 4 * sizeof(Tensor *));
    if (!mover.moves)
        return false;
    mover.from = (Tensor **)(mover.moves + count);
    mover.to = mover.from + 2 * count;
    for (size_t i = 0; i < count; i++) {
        Move *move = &mover.moves[i];
        *move = (Move){.source = closing->tensors[i], .target = targets[i]};
        move->pending = needs_copy(&mover, move);
    }
    bool ok = order_copies(&mover) && give_to_step(&mover, closing);
    ts_free(mover.moves);
    return ok;
}
