#include "tensor/compile/plan_swaps.h"

#include <string.h>

#include "tensor/compile/control.h"

// A loop that swaps stays interpreted, so the copies must take longer than its steps' overhead does.
enum { MIN_SWAPPED_BYTES = 32 << 10, COPIED_PER_OVERHEAD = 32, ASSUMED_ROUNDS = 1000 };

enum { EXCHANGED_AT_ONCE = 4096 };

// ---- Choosing

// Whether nothing reads the source of a move after it: it is overwritten first, or else is made anew in each round.
static bool is_last_use(const Plan *plan, size_t start, int move) {
    const Step *closing = &plan->steps[plan->steps[start].partner];
    size_t source = ts_region_root(plan, ts_slot(closing->tensors[move])->region);
    for (int later = move + 1; later < closing->input_count; later++) {
        if (ts_lies_in(plan, closing->tensors[later], source))
            return false;
        if (ts_lies_in(plan, ts_step_outputs(closing)[later], source))
            return true;
    }
    return plan->regions[source].first_step > start && plan->regions[source].last_step <= plan->steps[start].partner;
}

static bool fills_root(const Plan *plan, const Tensor *slot) {
    if (ts_slot(slot)->home == IN_CONSTANT)
        return false;
    const Region *region = &plan->regions[ts_region_root(plan, ts_slot(slot)->region)];
    return region->home != IN_INPUT && slot->contiguous && ts_bytes(slot) == region->bytes;
}

static void last_for_loop(Plan *plan, const Tensor *slot, size_t start) {
    Region *region = &plan->regions[ts_region_root(plan, ts_slot(slot)->region)];
    if (region->first_step > start)
        region->first_step = start;
}

static double overhead_of_round(const Plan *plan, size_t start) {
    double overhead = 0;
    for (size_t i = start + 1; i < plan->steps[start].partner; i++) {
        const Step *step = &plan->steps[i];
        overhead += (double)step->overhead;
        if (step->kind == STEP_LOOP) {
            int64_t rounds = step->loop->rounds == UNKNOWN_ROUNDS ? ASSUMED_ROUNDS : step->loop->rounds;
            overhead += (double)rounds * overhead_of_round(plan, i);
            i = step->partner;
        }
    }
    return overhead;
}

static void choose_for_loop(Plan *plan, size_t start) {
    const Step *opening = &plan->steps[start];
    const Step *closing = &plan->steps[opening->partner];
    uint32_t moves = 0;
    uint64_t bytes = 0;
    for (int i = 0; i < closing->input_count && i < MAX_SWAPPED_MOVES; i++) {
        const Tensor *source = closing->tensors[i];
        if (ts_bytes(source) >= MIN_SWAPPED_BYTES && fills_root(plan, source) && is_last_use(plan, start, i)) {
            moves |= (uint32_t)1 << i;
            bytes += ts_bytes(source);
        }
    }
    if ((double)bytes / COPIED_PER_OVERHEAD < overhead_of_round(plan, start))
        return;
    opening->loop->swapped_moves = moves;
    for (int i = 0; i < closing->input_count; i++) {
        if (ts_is_swap(opening->loop, i)) {
            last_for_loop(plan, closing->tensors[i], start);
            last_for_loop(plan, ts_step_outputs(closing)[i], start);
        }
    }
}

void ts_choose_swaps(Plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++)
        if (plan->steps[i].loop && !plan->steps[i].loop->independent)
            choose_for_loop(plan, i);
}

// ---- Running

// NULL if the slot is not in a region that is swapped.
static SwappedRegion *region_of(Swapper *swapper, const Tensor *slot) {
    for (int i = 0; i < swapper->count && ts_slot(slot)->home != IN_CONSTANT; i++)
        if (swapper->regions[i].region == ts_slot(slot)->region)
            return &swapper->regions[i];
    return NULL;
}

static const Step *closing_step(const Swapper *swapper) {
    return &swapper->plan->steps[swapper->plan->steps[swapper->start].partner];
}

static void add_region(Swapper *swapper, const Tensor *slot) {
    RegionMemory memory = {slot->buffer, slot->offset, slot->data};
    if (!region_of(swapper, slot))
        swapper->regions[swapper->count++] = (SwappedRegion){ts_slot(slot)->region, memory, memory};
}

void ts_swapper_begin(Swapper *swapper, const Plan *plan, size_t start) {
    swapper->plan = plan;
    swapper->start = start;
    swapper->count = 0;
    const Step *closing = closing_step(swapper);
    for (int i = 0; i < closing->input_count; i++) {
        if (ts_is_swap(plan->steps[start].loop, i)) {
            add_region(swapper, closing->tensors[i]);
            add_region(swapper, ts_step_outputs(closing)[i]);
        }
    }
}

static void rebind(Swapper *swapper, const Step *step) {
    for (int i = 0; i < step->input_count + step->output_count; i++) {
        Tensor *slot = step->tensors[i];
        const SwappedRegion *region = region_of(swapper, slot);
        if (!region)
            continue;
        slot->buffer = region->now.buffer;
        slot->offset = region->now.offset + ts_slot(slot)->offset;
        slot->data = region->now.data + ts_slot(slot)->offset;
    }
}

static void rebind_all(Swapper *swapper) {
    for (const Step *step = &swapper->plan->steps[swapper->start]; step <= closing_step(swapper); step++)
        rebind(swapper, step);
}

static void swap_memory(SwappedRegion *a, SwappedRegion *b) {
    RegionMemory first = a->now;
    a->now = b->now;
    b->now = first;
}

void ts_swapper_move(Swapper *swapper) {
    const Step *closing = closing_step(swapper);
    for (int i = 0; i < closing->input_count; i++) {
        Tensor *target = ts_step_outputs(closing)[i];
        if (ts_is_swap(swapper->plan->steps[swapper->start].loop, i)) {
            swap_memory(region_of(swapper, closing->tensors[i]), region_of(swapper, target));
            rebind(swapper, closing);
        } else {
            ts_copy_out(target->data, closing->tensors[i]);
        }
    }
    rebind_all(swapper);
}

static void exchange_bytes(char *a, char *b, size_t bytes) {
    for (size_t done = 0; done < bytes; done += EXCHANGED_AT_ONCE) {
        char spare[EXCHANGED_AT_ONCE];
        size_t count = (size_t)ts_min((int64_t)(bytes - done), EXCHANGED_AT_ONCE);
        memcpy(spare, a + done, count);
        memcpy(a + done, b + done, count);
        memcpy(b + done, spare, count);
    }
}

static bool is_carried(const Swapper *swapper, const SwappedRegion *region) {
    const Step *opening = &swapper->plan->steps[swapper->start];
    for (int i = 0; i < opening->input_count; i++)
        if (ts_slot(opening->tensors[i])->region == region->region)
            return true;
    return false;
}

void ts_swapper_end(Swapper *swapper) {
    for (SwappedRegion *region = swapper->regions; region < swapper->regions + swapper->count; region++) {
        SwappedRegion *occupant = region;
        while (occupant->now.data != region->home.data)
            occupant++;
        if (occupant == region)
            continue;
        size_t bytes = swapper->plan->regions[region->region].bytes;
        if (is_carried(swapper, region) && is_carried(swapper, occupant))
            exchange_bytes(region->now.data, occupant->now.data, bytes);
        else if (is_carried(swapper, region))
            memcpy(occupant->now.data, region->now.data, bytes);
        else if (is_carried(swapper, occupant))
            memcpy(region->now.data, occupant->now.data, bytes);
        swap_memory(region, occupant);
    }
    rebind_all(swapper);
}
