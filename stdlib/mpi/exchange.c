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
    return (*place = tensor);
}

// A message holds the elements of tensors whose shapes the receiver knows. A string comes after its length.
static bool write_tensor(Sink *message, Tensor *tensor) {
    Tensor *values = ts_values(tensor);
    if (!values)
        return false;
    for (int64_t i = 0; values->dtype == TS_STR && i < values->size; i++) {
        const String *string = ((String **)values->data)[i];
        ts_sink_write(message, &(int64_t){(int64_t)ts_string_length(string)}, sizeof(int64_t));
        ts_sink_write(message, ts_string_bytes(string), ts_string_length(string));
    }
    if (values->dtype != TS_STR && values->size > 0)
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

static Tensor *read_tensor(const char **at, ElementType type, const Shape *shape) {
    Tensor *tensor = ts_new(type, shape);
    if (tensor && type.dtype != TS_STR) {
        memcpy(tensor->data, *at, ts_bytes(tensor));
        *at += ts_bytes(tensor);
    }
    for (int64_t i = 0; tensor && type.dtype == TS_STR && i < tensor->size; i++) {
        size_t length = (size_t)read_length(at);
        if (!(((String **)tensor->data)[i] = ts_string_new(*at, length)))
            replace(&tensor, NULL);
        *at += length;
    }
    return tensor;
}

static Tensor *read_like(const char **at, const Tensor *like) {
    return read_tensor(at, ts_type(like), &like->shape);
}

bool exchange_broadcast(Tensor **tensors, size_t count, int root) {
    bool sending = job_rank() == root, ok = true;
    Sink message = {0};
    for (size_t i = 0; ok && sending && i < count; i++)
        ok = replace(&tensors[i], ts_detach(tensors[i])) && (job_size() == 1 || write_tensor(&message, tensors[i]));
    int64_t length = (int64_t)message.length;
    char *received = NULL;
    if (ok && job_size() > 1) {
        job_plugin()->broadcast(&length, sizeof length, root);
        ok = sending || (received = ts_alloc((size_t)length));
        if (ok)
            job_plugin()->broadcast(sending ? message.data : received, length, root);
    }
    const char *at = received;
    for (size_t i = 0; ok && !sending && i < count; i++)
        ok = replace(&tensors[i], read_like(&at, tensors[i]));
    ts_free(received);
    ts_sink_free(&message);
    return ok;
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
    if (!ts_sink_cstring(own) || !(all->bounds = ts_alloc_zeroed(1, sizeof *all->bounds)))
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
        if (!(parts[rank] = ts_tmp(method->read(&at, like))))
            return ts_tmp_end(mark, NULL);
        all->bounds[rank] = at - all->bytes;
    }
    return ts_tmp_end(mark, method->combine(parts, job_size()));
}

static bool gather_and_combine(const GatherCombine *method, Tensor **tensors, size_t count) {
    Sink own = {0};
    Gathered all = {0};
    Tensor **parts = NULL;
    bool ok = true, any = false;
    for (size_t i = 0; ok && i < count; i++) {
        if (!method->applies || method->applies(tensors[i])) {
            any = true;
            ok = method->write(&own, tensors[i]);
        }
    }
    ok =
        ok && (!any || (gather_messages(&own, &all) && (parts = ts_alloc_array((size_t)job_size(), sizeof(Tensor *)))));
    ts_sink_free(&own);
    for (size_t i = 0; ok && any && i < count; i++)
        if (!method->applies || method->applies(tensors[i]))
            ok = replace(&tensors[i], combine_next(method, &all, tensors[i], parts));
    ts_free(parts);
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
    bool ok = write_tensor(message, ids) && write_tensor(message, rows);
    ts_release_all((Tensor *[]){ids, rows}, 2);
    return ok;
}

static Tensor *read_sparse(const char **at, const Tensor *like) {
    Shape shape = like->shape;
    shape.dim[0] = read_length(at);
    Tensor *ids = ts_tmp(read_tensor(at, ts_strong(TS_I64), TS_SHAPE(shape.dim[0])));
    return ids ? ts_sparse(ids, ts_tmp(read_tensor(at, ts_type(like), &shape)), ts_dim(like, 0)) : NULL;
}

// By halves, since adding sparse tensors copies the rows of both.
static Tensor *add_parts(Tensor *const *parts, int count) {
    if (count == 1)
        return ts_retain(parts[0]);
    TmpMark mark = ts_tmp_mark();
    Tensor *left = ts_tmp(add_parts(parts, count / 2)),
           *right = ts_tmp(add_parts(parts + count / 2, count - count / 2));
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
    return ts_is_half(tensor->dtype) ? TS_F32 : tensor->dtype == TS_BOOL ? TS_U8 : tensor->dtype;
}

// Lays the tensors of one dtype end to end, and reduces them in one call.
static bool reduce_dtype(Tensor **tensors, size_t count, DType dtype, IrOpcode loop, bool mean) {
    int64_t total = 0, at = 0, bytes = ts_dtype_size(dtype);
    for (size_t i = 0; i < count; i++)
        if (kernel_dtype(tensors[i], loop) == dtype && __builtin_add_overflow(total, tensors[i]->size, &total))
            return ts_fail("the tree has too many elements");
    Tensor *flat = ts_new(ts_strong(dtype), TS_SHAPE(total));
    bool ok = flat;
    for (size_t i = 0; ok && i < count; i++) {
        if (kernel_dtype(tensors[i], loop) != dtype)
            continue;
        Tensor *values = ts_values_as(tensors[i], dtype);
        if ((ok = values))
            ts_copy_out(flat->data + at * bytes, values);
        ts_release(values);
        at += tensors[i]->size;
    }
    if (ok && job_size() > 1)
        job_plugin()->all_reduce(flat->data, total, (int)bytes, ts_kernels->elementwise->loop[dtype][loop]);
    at = 0;
    for (size_t i = 0; ok && i < count; i++) {
        if (kernel_dtype(tensors[i], loop) != dtype)
            continue;
        TmpMark mark = ts_tmp_mark();
        Tensor *part = ts_tmp(ts_reshape(ts_tmp(ts_slice(flat, 0, at, tensors[i]->size, 1)), &tensors[i]->shape));
        if (mean)
            part = ts_tmp(ts_div_number(part, job_size()));
        at += tensors[i]->size;
        ok = replace(&tensors[i], ts_tmp_end(mark, ts_convert(part, ts_type(tensors[i]))));
    }
    ts_release(flat);
    return ok;
}

// Converts a tensor to the type of its result.
static Tensor *as_term(Tensor *tensor, ExchangeReduction reduction) {
    if (tensor->dtype == TS_STR)
        return ts_fail_null("a tensor of str cannot be reduced");
    if (reduction == REDUCE_SUM)
        return tensor->dtype == TS_BOOL ? ts_cast(tensor, TS_I64) : ts_retain(tensor);
    if (reduction == REDUCE_MEAN)
        return ts_is_inexact(tensor->dtype) ? ts_retain(tensor) : ts_convert(tensor, ts_inexact_type(ts_type(tensor)));
    return ts_is_complex(tensor->dtype) ? ts_fail_null("complex numbers have no order") : ts_to_dense(tensor);
}

bool exchange_reduce(Tensor **tensors, size_t count, ExchangeReduction reduction) {
    IrOpcode loop = reduction == REDUCE_MAX ? IR_MAXIMUM : reduction == REDUCE_MIN ? IR_MINIMUM : IR_ADD;
    bool present[TS_DTYPE_COUNT] = {false}, ok = true;
    for (size_t i = 0; i < count; i++) {
        if (!replace(&tensors[i], as_term(tensors[i], reduction)))
            return false;
        present[kernel_dtype(tensors[i], loop)] = true;
    }
    for (DType dtype = 0; ok && dtype < TS_STR; dtype++)
        ok = !present[dtype] || reduce_dtype(tensors, count, dtype, loop, reduction == REDUCE_MEAN);
    if (ok && present[TS_STR])
        ok = gather_and_combine(&(GatherCombine){ts_is_sparse, write_sparse, read_sparse, add_parts}, tensors, count) &&
             gather_and_combine(&(GatherCombine){is_weak_integer, write_tensor, read_like, add_parts}, tensors, count);
    for (size_t i = 0; ok && reduction == REDUCE_MEAN && i < count; i++)
        ok = !ts_is_sparse(tensors[i]) || replace(&tensors[i], ts_div_number(tensors[i], job_size()));
    return ok;
}
