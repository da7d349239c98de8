#include "interpreter/vm/sites.h"

// A `while` may be the first thing in a `for`, so that both start at one instruction.
static LoopSite *find_site(const Routine *routine, int start, VmOpcode latch) {
    for (int i = routine->site_count - 1; i >= 0; i--) {
        LoopSite *site = &routine->sites[i];
        if (site->start == start && routine->code[site->latch].opcode == latch)
            return site;
    }
    return NULL;
}

LoopSite *site_starting_at(const Routine *routine, int pc) {
    return find_site(routine, pc, OP_JUMP);
}

LoopSite *site_of(const Routine *routine, const VmInstruction *ip) {
    assert(instruction_goes_back(ip));
    return find_site(routine, (int)(ip - routine->code) + ip->c, ip->opcode);
}

bool sites_prepare(Routine *routine) {
    int length = routine->prototype->length;
    size_t count = 0;
    for (int pc = 0; pc < length; pc++)
        count += instruction_goes_back(&routine->code[pc]);
    if (count == 0)
        return true;
    routine->sites = ts_alloc_zeroed(count, sizeof *routine->sites);
    routine->countdowns = ts_alloc_array((size_t)length, sizeof *routine->countdowns);
    if (!routine->sites || !routine->countdowns)
        return false;
    // A loop is left alone for so many rounds, so that a short one costs nothing.
    enum { FIRST_COUNTDOWN = 8 };
    for (int pc = 0; pc < length; pc++) {
        const VmInstruction *ip = &routine->code[pc];
        routine->countdowns[pc] = FIRST_COUNTDOWN;
        if (!instruction_goes_back(ip))
            continue;
        LoopSite *site = site_of(routine, ip);
        if (!site)
            site = &routine->sites[routine->site_count++];
        *site = (LoopSite){.start = pc + ip->c, .latch = pc};
    }
    return true;
}
