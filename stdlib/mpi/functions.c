// The `mpi` namespace.
#include <inttypes.h>
#include <stdlib.h>

#include "interpreter/display/show.h"
#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/mpi/exchange.h"
#include "stdlib/mpi/job.h"
#include "tensor/formats/io/sink.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/transforms/custom.h"

typedef enum { ALL_REDUCE, BROADCAST, ALL_GATHER, BARRIER } Collective;

static const char *const reductions[] = {"sum", "mean", "max", "min", NULL};

static const char no_gradient[] =
    "a gradient cannot pass through an mpi exchange" HINT
    "take each rank's gradient and exchange that, or put `stop_gradient` around the exchange";

// A tree, taken apart for an exchange. Trees match by key, so the ranks take the keys of each record in sorted order.
typedef struct {
    Sink intent;      // the call, with each tensor's type and shape in its place
    Tensor **tensors; // which the exchange replaces
    Tensor **sources; // the same, as they were given
    Value **places;   // of the tensors in the result
    size_t count;
} PackedTree;

static bool add_tensor(PackedTree *packed, Value leaf, Value *place) {
    Tensor *tensor = value_to_tensor(leaf);
    if (!tensor)
        return false;
    packed->places[packed->count] = place;
    packed->sources[packed->count] = ts_retain(tensor);
    packed->tensors[packed->count++] = tensor;
    ts_sink_printf(&packed->intent, "%s%s%s %s", ts_is_sparse(tensor) ? "sparse " : "", tensor->weak ? "weak " : "",
                   ts_dtype_name(tensor->dtype), TS_SHOW(&tensor->shape));
    return true;
}

static int compare_keys(const void *a, const void *b) {
    return ts_string_compare((*(const Key *const *)a)->name, (*(const Key *const *)b)->name);
}

static bool pack(PackedTree *packed, Value tree, Value *result);

static bool pack_record(PackedTree *packed, const Record *record, Value *result) {
    *result = record_with_layout(record->layout);
    if (value_failed(*result))
        return false;
    const Key **order = ts_alloc_array(record->count, sizeof(Key *));
    if (!order)
        return false;
    for (size_t i = 0; i < record->count; i++)
        order[i] = &record->layout->keys[i];
    qsort(order, record->count, sizeof(Key *), compare_keys);
    ts_sink_byte(&packed->intent, '{');
    bool ok = true;
    for (size_t i = 0; ok && i < record->count; i++) {
        ptrdiff_t position = order[i] - record->layout->keys;
        if (i > 0)
            ts_sink_text(&packed->intent, ", ");
        show_key(&packed->intent, order[i]->name);
        ts_sink_text(&packed->intent, ": ");
        ok = pack(packed, record->values[position], &result->as.record->values[position]);
    }
    ts_sink_byte(&packed->intent, '}');
    ts_free(order);
    return ok;
}

static bool pack_tuple(PackedTree *packed, const Tuple *tuple, Value *result) {
    *result = tuple_new(tuple->count);
    if (value_failed(*result))
        return false;
    ts_sink_byte(&packed->intent, '(');
    for (size_t i = 0; i < tuple->count; i++) {
        if (i > 0)
            ts_sink_text(&packed->intent, ", ");
        if (!pack(packed, tuple->items[i], &result->as.tuple->items[i]))
            return false;
    }
    ts_sink_byte(&packed->intent, ')');
    return true;
}

// Also makes a result of the same structure, with none for each leaf.
static bool pack(PackedTree *packed, Value tree, Value *result) {
    switch (tree.kind) {
    case VALUE_RECORD: return pack_record(packed, tree.as.record, result);
    case VALUE_TUPLE: return pack_tuple(packed, tree.as.tuple, result);
    case VALUE_NONE: ts_sink_text(&packed->intent, "none"); return true;
    default: return add_tensor(packed, tree, result);
    }
}

// Counting the leaves also refuses a tree that is too deep to pack.
static bool make_room(PackedTree *packed, Value tree) {
    Leaves leaves;
    leaves_init(&leaves);
    bool flattened = tree_flatten(tree, &leaves);
    size_t count = leaves.count;
    leaves_free(&leaves);
    if (!flattened)
        return false;
    packed->tensors = ts_alloc_array(count, sizeof(Tensor *));
    packed->sources = ts_alloc_array(count, sizeof(Tensor *));
    packed->places = ts_alloc_array(count, sizeof(Value *));
    return packed->tensors && packed->sources && packed->places;
}

static void packed_tree_free(PackedTree *packed) {
    ts_release_all(packed->tensors, packed->count);
    ts_release_all(packed->sources, packed->count);
    ts_free(packed->tensors);
    ts_free(packed->sources);
    ts_free(packed->places);
    ts_sink_free(&packed->intent);
}

// The second argument: the reduction, or the root.
static bool take_setting(const Invocation *call, Collective collective, int *setting, Sink *intent) {
    if (collective == ALL_REDUCE) {
        if (!arg_choice(call, 1, reductions, setting))
            return false;
        ts_sink_printf(intent, ", op=\"%s\"", reductions[*setting]);
    } else if (collective == BROADCAST) {
        int64_t root;
        if (!arg_int(call, 1, &root))
            return false;
        if (root < 0 || root >= job_size())
            return ts_fail("`root` must be a rank, from 0 to %d, got %" PRId64, job_size() - 1, root);
        *setting = (int)root;
        ts_sink_printf(intent, ", root=%d", *setting);
    }
    return true;
}

static bool exchange(Vm *vm, PackedTree *packed, Collective collective, int setting) {
    if (!ts_sink_ok(&packed->intent))
        return false;
    if (job_size() > 1 && !job_agree(vm, packed->intent.data, packed->intent.length))
        return false;
    switch (collective) {
    case ALL_REDUCE: return exchange_reduce(packed->tensors, packed->count, (ExchangeReduction)setting);
    case BROADCAST: return exchange_broadcast(packed->tensors, packed->count, setting);
    case ALL_GATHER: return exchange_gather(packed->tensors, packed->count);
    default: return true; // Agreeing is a barrier.
    }
}

// Puts each result in its place in the result's tree.
static bool unpack(PackedTree *packed) {
    for (size_t i = 0; i < packed->count; i++) {
        Value leaf = value_tensor(ts_refuse_gradient(packed->tensors[i], packed->sources[i], no_gradient));
        if (value_failed(leaf))
            return false;
        *packed->places[i] = leaf;
    }
    return true;
}

// The caller frees `packed` and owns `*result`, also after a failure.
static bool run_collective(Invocation *call, PackedTree *packed, Value *result) {
    Collective collective = *(const Collective *)call->data;
    int setting = 0;
    if (!job_check_joinable())
        return false;
    ts_sink_printf(&packed->intent, "calls %s(", call->builtin->info.name);
    if (collective != BARRIER) {
        if (!make_room(packed, call->args[0]) || !pack(packed, call->args[0], result))
            return false;
        if (!take_setting(call, collective, &setting, &packed->intent))
            return false;
    }
    ts_sink_byte(&packed->intent, ')');
    if (!exchange(call->vm, packed, collective, setting))
        return false;
    return unpack(packed);
}

static Value builtin_collective(Invocation *call) {
    PackedTree packed = {0};
    Value result = NONE;
    bool ok = run_collective(call, &packed, &result);
    packed_tree_free(&packed);
    if (!ok) {
        job_abandon();
        return value_abandon(result);
    }
    return result;
}

static Value builtin_rank(Invocation *call) {
    (void)call;
    if (!job_join())
        return FAILED;
    return value_int(job_rank());
}

static Value builtin_size(Invocation *call) {
    (void)call;
    if (!job_join())
        return FAILED;
    return value_int(job_size());
}

static const LibraryRow rows[] = {
    {.signature = "mpi.rank()",
     .effect = EFFECT_ACTION,
     .function = builtin_rank,
     .doc = "Which of the processes that `mpirun` started this one is, from 0. Each has its own random numbers.",
     .example = "mpi.rank()!",
     .result = "0"},
    {.signature = "mpi.size()",
     .effect = EFFECT_ACTION,
     .function = builtin_size,
     .doc = "How many ranks there are. Without `mpirun` there is one, and all of `mpi` works without MPI installed.",
     .example = "mpi.size()!",
     .result = "1"},
    {.signature = "mpi.all_reduce(tree, op=\"sum\")",
     .effect = EFFECT_ACTION,
     .function = builtin_collective,
     .data = &(const Collective){ALL_REDUCE},
     .doc = "Gives every rank the `\"sum\"`, `\"mean\"`, `\"max\"` or `\"min\"` of the ranks' trees, element by "
            "element. Dtypes are kept, except that a sum of `bool` is `i64` and a mean of integers is a float. Sums "
            "and means of sparse gradients are sparse. Like every exchange, it is an error to differentiate it, and it "
            "ends the job unless all ranks make the same call with the same keys, shapes and dtypes.",
     .example = "mpi.all_reduce({w: [1, 2], seen: 3}, op=\"mean\")!",
     .result = "{w: [1.0, 2.0], seen: 3.0}"},
    {.signature = "mpi.broadcast(tree, root=0)",
     .effect = EFFECT_ACTION,
     .function = builtin_collective,
     .data = &(const Collective){BROADCAST},
     .doc = "Gives every rank the tree of rank `root`. The others pass a tree of the same shapes and dtypes, whose "
            "values are ignored; its strings may be of any length.",
     .example = "mpi.broadcast((\"run 1\", [0.5, 2]))!",
     .result = "(\"run 1\", [0.5, 2.0])"},
    {.signature = "mpi.all_gather(x)",
     .effect = EFFECT_ACTION,
     .function = builtin_collective,
     .data = &(const Collective){ALL_GATHER},
     .doc = "Gives every rank the ranks' tensors, stacked in order along a new first axis. A tree is gathered leaf by "
            "leaf.",
     .example = "mpi.all_gather([1, 2])!",
     .result = "[[1, 2]]"},
    {.signature = "mpi.barrier()",
     .effect = EFFECT_ACTION,
     .function = builtin_collective,
     .data = &(const Collective){BARRIER},
     .doc = "Waits until every rank has reached it, and gives `none`.",
     .example = "mpi.barrier()!; \"all here\"",
     .result = "\"all here\""},
};

const LibraryTopic mpi_topic = LIBRARY_TOPIC("Several machines", rows);
