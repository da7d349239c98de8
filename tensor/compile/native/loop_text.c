#include "tensor/compile/native/loop_text.h"

#include <stdlib.h>

#include "tensor/backend/cpu/native/llvm.h"
#include "tensor/compile/native/bodies.h"
#include "tensor/compile/native/calls.h"

// Groups are for short bodies, whose values fit in registers, on processors with masks and gathers.
enum { MAX_NAMES_WITH_GROUPS = 6000, MIN_GROUP_SIZE = 8, MIN_GROUPS = 8 };

// They start as zeros, since a value that is unset may still be copied. They are named in the order of their first
// use, which is the same for equal loops in different plans.
static void allocate_locals(LoopWriter *writer) {
    const LoopStorage *storage = writer->storage;
    for (size_t i = 0; i < storage->plan->region_count; i++)
        writer->locals[i] = NO_NAME;
    for (const Step *step = ts_step_at(writer, storage->start); step <= ts_step_at(writer, storage->end); step++) {
        for (int i = 0; i < step->input_count + step->output_count; i++) {
            const RegionUse *use = ts_region_use(storage, step->tensors[i]);
            size_t region = ts_slot(step->tensors[i])->region;
            if (!use || !use->is_local || writer->locals[region] != NO_NAME)
                continue;
            writer->locals[region] = ts_text_name(&writer->text);
            ts_write_allocation(writer, writer->locals[region], storage->plan->regions[region].bytes);
        }
    }
}

// Of what a loop writes, only the carried values are there before it and wanted after it.
static void write_serial_loop(LoopWriter *writer) {
    const Step *opening = ts_step_at(writer, writer->storage->start);
    allocate_locals(writer);
    for (int i = 0; i < opening->input_count; i++)
        ts_write_reload(writer, opening->tensors[i]);
    ts_write_rounds(writer, writer->storage->start);
    for (int i = 0; i < opening->input_count; i++)
        ts_write_spill(writer, opening->tensors[i]);
}

// Makes the round of a parallel loop that `next` counts, or a group from there, and advances it.
static void write_counted_round(LoopWriter *writer, int lanes, NativeVariable next) {
    size_t start = writer->storage->start;
    writer->lanes = lanes;
    writer->body.has_mask = lanes > 1;
    writer->body.mask = ts_write_number(writer, TS_BOOL, lanes, true);
    allocate_locals(writer);
    NativeView counter = ts_view_of(writer, ts_step_at(writer, start)->tensors[ROUND_COUNTER]);
    ts_write_store(writer, &counter, counter.start, 0, ts_write_count_up(writer, ts_write_get(writer, next), lanes));
    ts_write_round(writer, start);
    ts_write_update(writer, next, IR_ADD, ts_write_integer(writer, 1, lanes));
}

// Groups start at multiples of their size. So where the threads' shares do too, those decide nothing.
static void write_group(LoopWriter *writer, int size, NativeVariable next, NativeValue end, int done) {
    NativeValue first = ts_write_get(writer, next);
    NativeValue spare = ts_write_binary(writer, IR_AND, first, ts_write_integer(writer, 1, size - 1));
    NativeValue is_aligned = ts_write_binary(writer, IR_EQUAL, spare, ts_write_integer(writer, 1, 0));
    NativeValue left = ts_write_binary(writer, IR_SUB, end, first);
    NativeValue fits = ts_write_binary(writer, IR_LESS_EQUAL, ts_write_integer(writer, 1, size), left);
    int group = ts_text_name(&writer->text);
    writer->give_up = ts_text_name(&writer->text);
    ts_write_branch(writer, ts_write_binary(writer, IR_AND, is_aligned, fits), EITHER_WAY, group, writer->give_up);
    ts_write_label(writer, group);
    write_counted_round(writer, size, next);
    ts_write_jump(writer, done);
    ts_write_label(writer, writer->give_up);
}

static void write_parallel_loop(LoopWriter *writer, int group_size) {
    NativeValue first = {ts_text_value(&writer->text, "add i64 %%first, 0"), TS_I64, 1};
    NativeValue end = {ts_text_value(&writer->text, "add i64 %%end, 0"), TS_I64, 1};
    NativeVariable next = ts_write_variable(writer, first);
    int again = ts_text_name(&writer->text);
    int done = ts_text_name(&writer->text);
    int after = ts_text_name(&writer->text);
    ts_write_jump(writer, again);
    ts_write_label(writer, again);
    if (group_size > 1)
        write_group(writer, group_size, next, end, done);
    write_counted_round(writer, 1, next);
    ts_write_jump(writer, done);
    ts_write_label(writer, done);
    ts_write_branch(writer, ts_write_binary(writer, IR_LESS, ts_write_get(writer, next), end), EITHER_WAY, again,
                    after);
    ts_write_label(writer, after);
}

static void write_function(LoopWriter *writer, int group_size) {
    ts_text_printf(&writer->prologue,
                   "define i64 @entry(ptr align 8 dereferenceable(%zu) %%context, "
                   "ptr align 8 dereferenceable(%zu) %%blocks, i64 %%first, i64 %%end) " FUNCTION_ATTRIBUTES " {\n",
                   sizeof(LoopContext), (size_t)writer->storage->block_count * sizeof(char *));
    writer->body.mask = ts_write_number(writer, TS_BOOL, 1, true);
    writer->rounds = ts_write_variable(writer, ts_write_integer(writer, 1, 0));
    if (writer->storage->is_parallel)
        write_parallel_loop(writer, group_size);
    else
        write_serial_loop(writer);
    ts_write_return(writer, ts_write_get(writer, writer->rounds));
    ts_text_printf(&writer->text, "}\n");
    ts_write_metadata(writer);
}

// Gives false, and leaves the module empty, if there was no use in the groups.
static bool write_module(NativeText *module, const LoopStorage *storage, int group_size) {
    LoopWriter writer = {.storage = storage, .locals = calloc(storage->plan->region_count, sizeof(int)), .lanes = 1};
    if (!writer.locals) {
        module->failed = true;
        return true;
    }
    write_function(&writer, group_size);
    size_t length;
    const char *body = ts_text_finish(&writer.text, &length);
    *module = writer.prologue;
    module->names = writer.text.names;
    module->failed |= !body;
    if (body)
        ts_text_printf(module, "%s", body);
    ts_text_free(&writer.text);
    free(writer.locals);
    if (group_size == 1 || (!writer.refuses_group && module->names <= MAX_NAMES_WITH_GROUPS))
        return true;
    ts_text_free(module);
    return false;
}

// A group is two vectors of doubles, so that one can be computed while the other is waited for.
int ts_write_loop(NativeText *module, const LoopStorage *storage) {
    int size = 2 * ts_native_vector_bytes() / (int)sizeof(double);
    int64_t groups = storage->plan->steps[storage->start].loop->rounds / size;
    bool may_group = storage->is_parallel && storage->is_all_local && size >= MIN_GROUP_SIZE && groups >= MIN_GROUPS;
    if (may_group && write_module(module, storage, size))
        return size;
    write_module(module, storage, 1);
    return 1;
}
