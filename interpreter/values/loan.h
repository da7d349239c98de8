// Loans: updating a value in place although it must survive a failure.
//
// `modify` inside an `attempt`, and an update of a name in the REPL, keep their old value while the new one is
// computed, so that value is never unique. Instead they *lend* it: the lender's reference then does not count against
// updating in place, and each update leaves a note of how to undo it. What such a note holds, the old item of a tuple
// or a record, is lent in the same way. Nothing may read the value through the lender's reference until the loan ends.
#ifndef INTERPRETER_VALUES_LOAN_H
#define INTERPRETER_VALUES_LOAN_H

#include "interpreter/values/record.h"
#include "tensor/ops/index/update_log.h"

typedef struct LoanNote LoanNote;

typedef struct Loan {
    Value value; // the lender's reference
    LoanNote *notes;
    size_t count, capacity;
    UpdateLog tensors;
    struct Loan *outer; // It rests until this one has ended.
} Loan;

extern _Thread_local Loan *loan_current;

// The lender must keep its reference until it has the new value, or until the loan has ended.
void loan_begin(Loan *loan, Value value);
// With `undo`, the value is as it was. All else that held it or its parts must have been released by then.
void loan_end(Loan *loan, bool undo);

// Whether the holder of a reference to a tuple or a record may change it in place, if it leaves one note. If so, there
// is room for that.
bool loan_covers(Value container);

// Each of these comes before the change.
void loan_note_item(Value container, size_t position);
void loan_note_growth(Value container);
// These take over what has just been removed.
void loan_note_dropped_item(Value tuple, bool was_first, Value item);
void loan_note_removed_key(Value record, size_t position, Key key, Value value);

// Whether undoing would change a layout, which must then not be shared.
bool loan_has_changed(const RecordLayout *layout);

#endif
