// Updates in place that can be undone.
//
// A tensor is *lent* if one of its references is held only in case of a failure. While a log is open, an update may
// overwrite a lent tensor that has one other holder, and the log keeps the elements that were there.
#ifndef TENSOR_OPS_INDEX_UPDATE_LOG_H
#define TENSOR_OPS_INDEX_UPDATE_LOG_H

#include "tensor/ops/index/selection.h"

typedef struct SavedPart SavedPart;

typedef struct UpdateLog {
    bool (*is_lent)(const Tensor *tensor);
    SavedPart *latest;
    size_t bytes;
    struct UpdateLog *outer; // It rests until this one has ended.
} UpdateLog;

void ts_update_log_begin(UpdateLog *log, bool (*is_lent)(const Tensor *tensor));
void ts_update_log_end(UpdateLog *log, bool undo);

// For a call of an operation that `updates` a selection, whose first input has been moved: whether it can be logged,
// and then the logging and the update. That gives the first input.
bool ts_update_log_covers(const Call *call);
Tensor *ts_update_logged(const Call *call);

#endif
