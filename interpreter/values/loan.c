#include "interpreter/values/loan.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"

// The notes are searched from end to end. Past this many, a container is copied once, and the copy needs none.
enum { MAX_NOTES = 512 };

typedef enum { NOTE_ITEM, NOTE_GROWTH, NOTE_DROPPED_FIRST, NOTE_DROPPED_LAST, NOTE_REMOVED_KEY } NoteKind;

struct LoanNote {
    NoteKind kind;
    Value container; // not counted, since the lender or an earlier note holds it
    size_t position; // for growth, the old count
    Value old;
    Key key;
};

_Thread_local Loan *loan_current;

static bool is_same_object(Value a, const void *object) {
    return value_is_counted(a) && a.as.refs == object;
}

static bool holds(const Loan *loan, const void *object) {
    if (is_same_object(loan->value, object))
        return true;
    for (size_t i = 0; i < loan->count; i++)
        if (is_same_object(loan->notes[i].old, object))
            return true;
    return false;
}

static bool is_lent_tensor(const Tensor *tensor) {
    return holds(loan_current, tensor);
}

void loan_begin(Loan *loan, Value value) {
    *loan = (Loan){.value = value, .outer = loan_current};
    loan_current = loan;
    ts_update_log_begin(&loan->tensors, is_lent_tensor);
}

bool loan_covers(Value container) {
    Loan *loan = loan_current;
    if (!loan || *container.as.refs != 2 || loan->count == MAX_NOTES || !holds(loan, container.as.refs))
        return false;
    // Without memory for a note, the caller goes on to copy the container, and that reports any lack of it.
    return ts_reserve(&loan->notes, &loan->capacity, loan->count + 1, sizeof *loan->notes);
}

static void add_note(LoanNote note) {
    Loan *loan = loan_current;
    assert(loan->count < loan->capacity);
    loan->notes[loan->count++] = note;
}

// Whether the item that was at a position when the loan began has been noted, or there was none.
static bool is_noted(Value container, size_t position) {
    for (size_t i = loan_current->count; i-- > 0;) {
        const LoanNote *note = &loan_current->notes[i];
        if (note->container.as.refs != container.as.refs)
            continue;
        if (note->kind != NOTE_ITEM && note->kind != NOTE_GROWTH) // The items have moved since.
            return false;
        if (note->kind == NOTE_ITEM ? position == note->position : position >= note->position)
            return true;
    }
    return false;
}

void loan_note_item(Value container, size_t position) {
    size_t count;
    const Value *items = tree_children(container, &count);
    if (!is_noted(container, position))
        add_note((LoanNote){NOTE_ITEM, container, position, .old = value_retain(items[position])});
}

void loan_note_growth(Value container) {
    size_t count;
    tree_children(container, &count);
    add_note((LoanNote){NOTE_GROWTH, container, count, .old = NONE});
}

void loan_note_dropped_item(Value tuple, bool was_first, Value item) {
    add_note((LoanNote){was_first ? NOTE_DROPPED_FIRST : NOTE_DROPPED_LAST, tuple, .old = item});
}

void loan_note_removed_key(Value record, size_t position, Key key, Value value) {
    add_note((LoanNote){NOTE_REMOVED_KEY, record, position, value, key});
}

bool loan_has_changed(const RecordLayout *layout) {
    for (const Loan *loan = loan_current; loan; loan = loan->outer)
        for (const LoanNote *note = loan->notes; note < loan->notes + loan->count; note++)
            if (note->kind != NOTE_ITEM && note->container.kind == VALUE_RECORD &&
                note->container.as.record->layout == layout)
                return true;
    return false;
}

static void undo_growth(Value container, size_t count) {
    if (container.kind == VALUE_RECORD) {
        while (container.as.record->count > count)
            record_remove_last(container.as.record);
        return;
    }
    Tuple *tuple = container.as.tuple;
    while (tuple->count > count)
        value_release(tuple->items[--tuple->count]);
}

// The note gives up what it holds.
static void undo_note(const LoanNote *note) {
    size_t count;
    Value *items = tree_children(note->container, &count);
    Tuple *tuple = note->container.as.tuple;
    note->container.as.object->detached = 0;
    switch (note->kind) {
    case NOTE_ITEM: value_replace(&items[note->position], note->old); break;
    case NOTE_GROWTH: undo_growth(note->container, note->position); break;
    case NOTE_DROPPED_FIRST:
        *--tuple->items = note->old;
        tuple->count++;
        tuple->capacity++;
        break;
    case NOTE_DROPPED_LAST: tuple->items[tuple->count++] = note->old; break;
    case NOTE_REMOVED_KEY: record_put_back(note->container.as.record, note->position, note->key, note->old); break;
    }
}

void loan_end(Loan *loan, bool undo) {
    assert(loan_current == loan);
    loan_current = loan->outer;
    ts_update_log_end(&loan->tensors, undo);
    for (size_t i = loan->count; i-- > 0;) {
        const LoanNote *note = &loan->notes[i];
        if (undo) {
            undo_note(note);
        } else {
            value_release(note->old);
            ts_string_release(note->key.name);
        }
    }
    ts_free(loan->notes);
}
