// The kernels behind ts_embedding_bag, and the checks that embeddings share.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_BAGS_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_BAGS_H

#include "tensor/ops/nn/embedding.h"

// The inputs of every operation on bags. The ids are an i64 vector, and the bounds an i64 vector that has the start of
// each bag and then the end of the last. The weights may be absent.
enum { BAG_TABLE, BAG_IDS, BAG_BOUNDS, BAG_WEIGHTS };

enum { BAG_NO_ROW = -1 };

typedef struct {
    NormLimit limit;
    int64_t padding; // or BAG_NO_ROW
    int32_t mode;
    int16_t sparse, by_frequency;
} BagAttrs;

// Any integers as i64; a temporary.
Tensor *ts_ids_as_i64(Tensor *ids, const char *what);

bool ts_check_ids(const Tensor *ids, int64_t rows);
bool ts_check_bags(const Call *call);

// [bags, width]: the reduced bags.
bool ts_reduce_bags(const Call *call, Tensor *out);

// [bags, width] of i64: for the maximum, the position in the flattened table of each winner, or BAG_NO_ROW.
bool ts_find_winners(const Call *call, Tensor *out);

// What the limit multiplies a row by, which has been converted to doubles.
double ts_limit_factor(NormLimit limit, const double *row, int64_t width);

#endif
