#include "interpreter/trace/output.h"

#include "interpreter/display/show.h"
#include "interpreter/library/builtin.h"
#include "interpreter/trace/tracer.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/state.h"
#include "tensor/control/control.h"
#include "tensor/ops/shape/view.h"

// What a node keeps, with the symbolic values still in their places. Those are its inputs, in order.
typedef struct {
    HostCall host;
    Vm *vm;
    const Builtin *builtin; // NULL for text
    Value values;           // a tuple: the arguments, or the parts of the text
    Value spec;             // by which text formats its only part; PICKED; or none
} Pending;

// The text is its first part at the position that is its second.
#define PICKED DEAD

static void pending_destroy(Attachment *attachment) {
    Pending *pending = (Pending *)attachment;
    value_release(pending->values);
    value_release(pending->spec);
    ts_free(pending);
}

static const Pending *pending_text(Value leaf) {
    return value_is_symbolic(leaf) ? (const Pending *)ts_host_text_of(leaf.as.tensor) : NULL;
}

static Value list_input(void *context, Value leaf);

static bool list_inputs(TensorList *inputs, Value value) {
    Value same = parts_map(value, list_input, inputs);
    value_release(same);
    return !value_failed(same);
}

static Value list_input(void *context, Value leaf) {
    const Pending *text = pending_text(leaf);
    bool ok = true;
    if (text)
        ok = list_inputs(context, text->values);
    else if (value_is_symbolic(leaf))
        ok = tensor_list_add(context, ts_retain(leaf.as.tensor));
    return ok ? value_retain(leaf) : FAILED;
}

static bool write_part(Sink *out, Value part, Value spec) {
    String *text;
    if (spec.kind == VALUE_NONE)
        return show_text(out, part, SHOW_WHOLE);
    return value_to_string(spec, &text) && show_formatted(out, part, ts_string_bytes(text), ts_string_length(text));
}

// Takes the parts over.
static Value make_text(Value parts, Value spec) {
    Sink out = {0};
    bool ok = !value_failed(parts);
    for (size_t i = 0; ok && i < parts.as.tuple->count; i++)
        ok = write_part(&out, parts.as.tuple->items[i], spec);
    Value text = ok && ts_sink_ok(&out) ? value_text(out.data ? out.data : "", out.length) : FAILED;
    ts_sink_free(&out);
    value_release(parts);
    return text;
}

// Takes the parts over.
static Value make_pick(Value parts) {
    int64_t position;
    if (value_failed(parts) || !value_to_int(parts.as.tuple->items[1], &position))
        return value_abandon(parts);
    Tensor *vector = parts.as.tuple->items[0].as.tensor;
    value_replace(&parts, value_tensor(ts_select(vector, 0, position)));
    return parts;
}

static Value fill_in(void *context, Value leaf) {
    Tensor *const **next = context;
    const Pending *text = pending_text(leaf);
    if (text && value_is_dead(text->spec))
        return make_pick(parts_map(text->values, fill_in, next));
    if (text)
        return make_text(parts_map(text->values, fill_in, next), text->spec);
    if (!value_is_symbolic(leaf))
        return value_retain(leaf);
    Tensor *copy = ts_contiguous_copy(*(*next)++);
    if (copy)
        copy->weak = leaf.as.tensor->weak;
    return value_tensor(copy);
}

static bool call_builtin(HostCall *host, Tensor *const *inputs, int count) {
    (void)count;
    const Pending *pending = (const Pending *)host;
    Value arguments = parts_map(pending->values, fill_in, &inputs);
    if (value_failed(arguments) || !tuple_own(&arguments)) {
        value_release(arguments);
        return false;
    }
    Tuple *given = arguments.as.tuple;
    Value result = builtin_invoke(pending->vm, pending->builtin, given->items, given->count, true);
    value_release(arguments);
    value_release(result);
    return !value_failed(result);
}

static Pending *pending_new(const Value *values, size_t count, Value spec) {
    Value tuple = tuple_copy(values, count);
    Pending *pending = value_failed(tuple) ? NULL : ts_alloc(sizeof *pending);
    if (!pending) {
        value_release(tuple);
        return NULL;
    }
    *pending = (Pending){{{1, pending_destroy}, call_builtin}, .values = tuple, .spec = value_retain(spec)};
    return pending;
}

static Value make_text_node(const Value *parts, size_t count, Value spec) {
    Pending *pending = pending_new(parts, count, spec);
    if (!pending)
        return FAILED;
    TensorList inputs = {0};
    Value text = FAILED;
    if (list_inputs(&inputs, pending->values))
        text = inputs.count ? value_tensor(ts_host_text(&pending->host, inputs.items, (int)inputs.count)) : ABSENT;
    tensor_list_free(&inputs);
    ts_attachment_hold(&pending->host.attachment, false);
    return text;
}

Value output_format(Value value, Value spec) {
    return make_text_node(&value, 1, spec);
}

Value output_join(const Value *parts, size_t count) {
    return make_text_node(parts, count, NONE);
}

Value output_pick(Value vector, Value position) {
    return make_text_node((const Value[]){vector, position}, 2, PICKED);
}

bool output_is_pick(Value value, Pick *pick) {
    const Pending *text = pending_text(value);
    if (!text || !value_is_dead(text->spec))
        return false;
    const Value *parts = text->values.as.tuple->items;
    *pick = (Pick){parts[0].as.tensor, parts[1].as.tensor};
    return true;
}

// The state of the random stream is one more input, so that the node is symbolic even if it prints a constant.
static bool make_output_node(Invocation *call) {
    Vm *vm = call->vm;
    if (vm->tracer->blurred && vm->tracer->mode == TRACE_HOT)
        return ts_decline("it prints after a branch whose sides give numbers of different dtypes");
    Pending *pending = pending_new(call->args, (size_t)call->builtin->info.signature.count, NONE);
    if (!pending)
        return false;
    pending->vm = vm;
    pending->builtin = call->builtin;
    TensorList inputs = {0};
    assert(vm->random.traced);
    bool ok = list_inputs(&inputs, pending->values) && tensor_list_add(&inputs, ts_retain(vm->random.traced));
    ok = ok && ts_call_host(&pending->host, inputs.items, (int)inputs.count);
    tensor_list_free(&inputs);
    ts_attachment_hold(&pending->host.attachment, false);
    return ok;
}

Value output_run(Invocation *call) {
    Vm *vm = call->vm;
    if (vm->tracer)
        return value_none_if(make_output_node(call));
    Value result = vm->prints_made < vm->prints_shown ? NONE : call->builtin->row->function(call);
    if (value_failed(result))
        return FAILED;
    vm->prints_made++;
    if (vm->prints_shown < vm->prints_made)
        vm->prints_shown = vm->prints_made;
    return result;
}
