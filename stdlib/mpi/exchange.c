// Broadcasts, gathers and reduces tensors among the ranks.
#include "stdlib/mpi/exchange.h"

#include "stdlib/mpi/job.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/formats/io/sink.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

// Takes the new tensor over, which may be NULL.
static bool replace(Tensor **place, Tensor *tensor) {
    ts_release(*place);
    *place = tensor;
    return tensor != NULL;
}

static void write_strings(Sink *message, const Tensor *values) {
    for (int64_t i = 0; i < values->size; i++) {
        const String *string = ((String **)values->data)[i];
        int64_t length = (int64_t)ts_string_length(string);
        ts_sink_write(message, &length, sizeof length);
        ts_sink_write(message, ts_string_bytes(string), (size_t)length);
    }
}

// A message holds the elements of tensors whose shapes the receiver knows. A string comes after its length.
static bool write_tensor(Sink *message, Tensor *tensor) {
    Tensor *values = ts_values(tensor);
    if (!values)
        return false;
    if (values->dtype == TS_STR)
        write_strings(message, values);
    else if (values->size > 0)
        ts_sink_write(message, values->data, ts_bytes(values));
    ts_release(values);
    return ts_sink_ok(message);
}

static int64_t read_length(const char **at) {
    int64_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length;
    return length;
}

static bool read_strings(const char **at, Tensor *tensor) {
    String **strings = (String **)tensor->data;
    for (int64_t i = 0; i < tensor->size; i++) {
        size_t length = (size_t)read_length(at);
        strings[i] = ts_string_new(*at, length);
        if (!strings[i])
            return false;
        *at += length;
    }
    return true;
}

static Tensor *read_tensor(const char **at, ElementType type, const Shape *shape) {
    Tensor *tensor = ts_new(type, shape);
    if (!tensor)
        return NULL;
    if (type.dtype != TS_STR) {
        memcpy(tensor->data, *at, ts_bytes(tensor));
        *at += ts_bytes(tensor);
    } else if (!read_strings(at, tensor)) {
        ts_release(tensor);
        return NULL;
    }
    return tensor;
}

static Tensor *read_like(const char **at, const Tensor *like) {
    return read_tensor(at, ts_type(like), &like->shape);
}

// The root's own results are its tensors without their history.
static bool write_broadcast(Sink *message, Tensor **tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!replace(&tensors[i], ts_detach(tensors[i])))
            return false;
        if (job_size() > 1 && !write_tensor(message, tensors[i]))
            return false;
    }
    return true;
}

// The message's length goes first, and then its bytes.
static bool send_broadcast(Tensor **tensors, size_t count, int root) {
    Sink message = {0};
    bool ok = write_broadcast(&message, tensors, count);
    if (ok && job_size() > 1) {
        int64_t length = (int64_t)message.length;
        job_plugin()->broadcast(&length, sizeof length, root);
        job_plugin()->broadcast(message.data, length, root);
    }
    ts_sink_free(&message);
    return ok;
}

static bool receive_broadcast(Tensor **tensors, size_t count, int root) {
    int64_t length = 0;
    job_plugin()->broadcast(&length, sizeof length, root);
    char *message = ts_alloc((size_t)length);
    if (!message)
        return false;
    job_plugin()->broadcast(message, length, root);
    const char *at = message;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = replace(&tensors[i], read_like(&at, tensors[i]));
    ts_free(message);
    return ok;
}

bool exchange_broadcast(Tensor **tensors, size_t count, int root) {
    if (job_rank() == root)
        return send_broadcast(tensors, count, root);
    return receive_broadcast(tensors, count, root);
}

// A way of combining tensors in which every rank gets every other's whole tensor.
typedef struct {
    bool (*applies)(const Tensor *tensor); // NULL for all
    bool (*write)(Sink *message, Tensor *tensor);
    Tensor *(*read)(const char **at, const Tensor *like);
    Tensor *(*combine)(Tensor *const *parts, int count);
} GatherCombine;

static bool gather_messages(Sink *own, Gathered *all) {
    if (job_size() > 1)
        return job_gather(own->data, own->length, all);
    // A lone rank's message is all there is, so it is handed over.
    if (!ts_sink_cstring(own))
        return false;
    all->bounds = ts_alloc_zeroed(1, sizeof *all->bounds);
    if (!all->bounds)
        return false;
    all->bytes = own->data;
    *own = (Sink){0};
    return true;
}

// Reads each rank's next part, and moves its bound past that.
static Tensor *combine_next(const GatherCombine *method, Gathered *all, const Tensor *like, Tensor **parts) {
    TmpMark mark = ts_tmp_mark();
    for (int rank = 0; rank < job_size(); rank++) {
        const char *at = all->bytes + all->bounds[rank];
        parts[rank] = ts_tmp(method->read(&at, like));
        if (!parts[rank])
            return ts_tmp_end(mark, NULL);
        all->bounds[rank] = at - all->bytes;
    }
    return ts_tmp_end(mark, method->combine(parts, job_size()));
}

static bool applies(const GatherCombine *method, const Tensor *tensor) {
    return !method->applies || method->applies(tensor);
}

static bool applies_to_any(const GatherCombine *method, Tensor *const *tensors, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (applies(method, tensors[i]))
            return true;
    return false;
}

// Sends this rank's tensors, and gets every rank's.
static bool gather_tensors(const GatherCombine *method, Tensor *const *tensors, size_t count, Gathered *all) {
    Sink own = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        if (applies(method, tensors[i]))
            ok = method->write(&own, tensors[i]);
    if (ok)
        ok = gather_messages(&own, all);
    ts_sink_free(&own);
    return ok;
}

static bool combine_tensors(const GatherCombine *method, Tensor **tensors, size_t count, Gathered *all) {
    Tensor **parts = ts_alloc_array((size_t)job_size(), sizeof(Tensor *));
    if (!parts)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        if (applies(method, tensors[i]))
            ok = replace(&tensors[i], combine_next(method, all, tensors[i], parts));
    ts_free(parts);
    return ok;
}

static bool gather_and_combine(const GatherCombine *method, Tensor **tensors, size_t count) {
    if (!applies_to_any(method, tensors, count))
        return true;
    Gathered all = {0};
    bool ok = gather_tensors(method, tensors, count, &all);
    if (ok)
        ok = combine_tensors(method, tensors, count, &all);
    gathered_free(&all);
    return ok;
}

static Tensor *stack_parts(Tensor *const *parts, int count) {
    return ts_stack(parts, count, 0);
}

bool exchange_gather(Tensor **tensors, size_t count) {
    return gather_and_combine(&(GatherCombine){NULL, write_tensor, read_like, stack_parts}, tensors, count);
}

// The ranks' sparse tensors have different numbers of rows, so that number comes first.
static bool write_sparse(Sink *message, Tensor *tensor) {
    Tensor *ids, *rows;
    if (!ts_sparse_rows(tensor, &ids, &rows))
        return false;
    ts_sink_write(message, &ids->size, sizeof ids->size);
    bool ok = write_tensor(message, ids);
    if (ok)
        ok = write_tensor(message, rows);
    ts_release_all((Tensor *[]){ids, rows}, 2);
    return ok;
}

static Tensor *read_sparse(const char **at, const Tensor *like) {
    Shape shape = like->shape;
    shape.dim[0] = read_length(at);
    Tensor *ids = ts_tmp(read_tensor(at, ts_strong(TS_I64), TS_SHAPE(shape.dim[0])));
    if (!ids)
        return NULL;
    Tensor *rows = ts_tmp(read_tensor(at, ts_type(like), &shape));
    return ts_sparse(ids, rows, ts_dim(like, 0));
}

// By halves, since adding sparse tensors copies the rows of both.
static Tensor *add_parts(Tensor *const *parts, int count) {
    if (count == 1)
        return ts_retain(parts[0]);
    TmpMark mark = ts_tmp_mark();
    Tensor *left = ts_tmp(add_parts(parts, count / 2));
    Tensor *right = ts_tmp(add_parts(parts + count / 2, count - count / 2));
    return ts_tmp_end(mark, ts_add(left, right));
}

// Their sum is an error if it overflows, which the kernels do not notice.
static bool is_weak_integer(const Tensor *tensor) {
    return tensor->weak && tensor->dtype == TS_I64;
}

// The dtype in which a tensor is combined by a kernel, or str if it is not.
static DType kernel_dtype(const Tensor *tensor, IrOpcode loop) {
    if (loop == IR_ADD && (ts_is_sparse(tensor) || is_weak_integer(tensor)))
        return TS_STR;
    if (ts_is_half(tensor->dtype))
        return TS_F32;
    if (tensor->dtype == TS_BOOL)
        return TS_U8;
    return tensor->dtype;
}

// Copies the tensors that are combined in the dtype of `flat` into it, end to end.
static bool pack_flat(Tensor *flat, Tensor *const *tensors, size_t count, IrOpcode loop) {
    int64_t at = 0;
    for (size_t i = 0; i < count; i++) {
        if (kernel_dtype(tensors[i], loop) != flat->dtype)
            continue;
        Tensor *values = ts_values_as(tensors[i], flat->dtype);
        if (!values)
            return false;
        ts_copy_out(flat->data + at * ts_dtype_size(flat->dtype), values);
        ts_release(values);
        at += tensors[i]->size;
    }
    return true;
}

// Replaces each of those tensors by its part of `flat`, in its own shape and type.
static bool unpack_flat(Tensor *flat, Tensor **tensors, size_t count, IrOpcode loop, bool mean) {
    int64_t at = 0;
    for (size_t i = 0; i < count; i++) {
        if (kernel_dtype(tensors[i], loop) != flat->dtype)
            continue;
        TmpMark mark = ts_tmp_mark();
        Tensor *part = ts_tmp(ts_slice(flat, 0, at, tensors[i]->size, 1));
        part = ts_tmp(ts_reshape(part, &tensors[i]->shape));
        if (mean)
            part = ts_tmp(ts_div_number(part, job_size()));
        at += tensors[i]->size;
        Tensor *result = ts_tmp_end(mark, ts_convert(part, ts_type(tensors[i])));
        if (!replace(&tensors[i], result))
            return false;
    }
    return true;
}

// Lays the tensors of one dtype end to end, and reduces them in one call.
static bool reduce_dtype(Tensor **tensors, size_t count, DType dtype, IrOpcode loop, bool mean) {
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (kernel_dtype(tensors[i], loop) == dtype && __builtin_add_overflow(total, tensors[i]->size, &total))
            return ts_fail("the tree has too many elements");
    Tensor *flat = ts_new(ts_strong(dtype), TS_SHAPE(total));
    if (!flat)
        return false;
    bool ok = pack_flat(flat, tensors, count, loop);
    if (ok && job_size() > 1)
        job_plugin()->all_reduce(flat->data, total, (int)ts_dtype_size(dtype),
                                 ts_kernels->elementwise->loop[dtype][loop]);
    if (ok)
        ok = unpack_flat(flat, tensors, count, loop, mean);
    ts_release(flat);
    return ok;
}

// Converts a tensor to the type of its result.
static Tensor *as_term(Tensor *tensor, ExchangeReduction reduction) {
    if (tensor->dtype == TS_STR)
        return ts_fail_null("a tensor of str cannot be reduced");
    if (reduction == REDUCE_MAX || reduction == REDUCE_MIN) {
        if (ts_is_complex(tensor->dtype))
            return ts_fail_null("complex numbers have no order");
        return ts_to_dense(tensor);
    }
    if (tensor->dtype == TS_DATETIME)
        return ts_fail_null("of datetimes only the maximum or the minimum can be taken");
    if (reduction == REDUCE_SUM && tensor->dtype == TS_BOOL)
        return ts_cast(tensor, TS_I64);
    if (reduction == REDUCE_MEAN && !ts_is_inexact(tensor->dtype))
        return ts_convert(tensor, ts_inexact_type(ts_type(tensor)));
    return ts_retain(tensor);
}

// Sums the tensors that no kernel can: the sparse ones, and the weak integers. For a mean, those have become floats.
static bool reduce_by_gathering(Tensor **tensors, size_t count, bool mean) {
    if (!gather_and_combine(&(GatherCombine){ts_is_sparse, write_sparse, read_sparse, add_parts}, tensors, count))
        return false;
    if (!mean)
        return gather_and_combine(&(GatherCombine){is_weak_integer, write_tensor, read_like, add_parts}, tensors,
                                  count);
    for (size_t i = 0; i < count; i++)
        if (ts_is_sparse(tensors[i]) && !replace(&tensors[i], ts_div_number(tensors[i], job_size())))
            return false;
    return true;
}

bool exchange_reduce(Tensor **tensors, size_t count, ExchangeReduction reduction) {
    static const IrOpcode loops[] = {
        [REDUCE_SUM] = IR_ADD, [REDUCE_MEAN] = IR_ADD, [REDUCE_MAX] = IR_MAXIMUM, [REDUCE_MIN] = IR_MINIMUM};
    IrOpcode loop = loops[reduction];
    bool mean = reduction == REDUCE_MEAN;
    bool present[TS_DTYPE_COUNT] = {false};
    for (size_t i = 0; i < count; i++) {
        if (!replace(&tensors[i], as_term(tensors[i], reduction)))
            return false;
        present[kernel_dtype(tensors[i], loop)] = true;
    }
    for (DType dtype = 0; dtype < TS_DTYPE_COUNT; dtype++)
        if (present[dtype] && dtype != TS_STR && !reduce_dtype(tensors, count, dtype, loop, mean))
            return false;
    if (present[TS_STR])
        return reduce_by_gathering(tensors, count, mean);
    return true;
}
