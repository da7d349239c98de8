// Code for tuples, records, tensors and f-strings.
#include <assert.h>

#include "lang/emit/holder.h"

// A long list is built in pieces of at most this many items, so that it does not need a register for each.
enum { MAX_PIECE_ITEMS = 256 };

// Pushes the items up to the next SPREAD, as many as one piece takes, and gives their number.
static int push_piece(Emitter *emitter, const AstNode **next, const AstNode *end) {
    const AstNode *item = *next;
    int count = 0;
    while (item != end && item->kind != NODE_SPREAD && count < MAX_PIECE_ITEMS) {
        bool is_keyed = item->kind == NODE_FIELD || item->kind == NODE_NAMED;
        emit_push(emitter, is_keyed ? item->last : item);
        item = item->next;
        count++;
    }
    *next = item;
    return count;
}

int emit_tuple(Emitter *emitter, SourceSpan span, const AstNode *first, const AstNode *end) {
    int tuple = emitter->top;
    const AstNode *item = first;
    emit(emitter, span, OP_TUPLE, tuple, tuple, push_piece(emitter, &item, end));
    while (item != end) {
        emitter_keep(emitter, tuple);
        if (item->kind == NODE_SPREAD) {
            emit(emitter, item->extent, OP_SPREAD, tuple, emit_operand(emitter, item->first), 0);
            item = item->next;
        } else {
            emit(emitter, span, OP_APPEND, tuple, tuple + 1, push_piece(emitter, &item, end));
        }
    }
    return emitter_keep(emitter, tuple);
}

// The key of a record's field, or the name of a named argument.
static Symbol *key_of_field(const AstNode *field) {
    if (field->kind == NODE_NAMED)
        return field->first->symbol;
    assert(field->kind == NODE_FIELD);
    return field->symbol;
}

static int push_record_piece(Emitter *emitter, SourceSpan span, const AstNode **item) {
    const AstNode *field = *item;
    int record = emitter->top;
    int count = push_piece(emitter, item, NULL);
    Symbol **keys = arena_alloc(&emitter->job->arena, (size_t)count, sizeof(Symbol *));
    if (keys) {
        for (int i = 0; i < count; i++, field = field->next)
            keys[i] = key_of_field(field);
        emit(emitter, span, OP_RECORD, record, record, emitter_keys(emitter, keys, (size_t)count));
    }
    return emitter_keep(emitter, record);
}

// The end of the piece that starts at an item.
static const AstNode *piece_end(const AstNode *item) {
    for (int count = 0; item && item->kind != NODE_SPREAD && count < MAX_PIECE_ITEMS; count++)
        item = item->next;
    return item;
}

int emit_record(Emitter *emitter, SourceSpan span, const AstNode *first) {
    const AstNode *item = first;
    int record = push_record_piece(emitter, span, &item);
    // In `{...s, a: …}` the record is s itself until the fields that follow are merged into it.
    if (item && item == first)
        holder_open(emitter, item->first, record, item->next, item->next, piece_end(item->next));
    while (item) {
        if (item->kind == NODE_SPREAD) {
            emit(emitter, item->extent, OP_MERGE, record, emit_operand(emitter, item->first), 0);
            item = item->next;
        } else {
            emit(emitter, span, OP_MERGE, record, push_record_piece(emitter, span, &item), 0);
        }
        emitter_keep(emitter, record);
    }
    return record;
}

// For an item that updates a part of a variable, as `s.a with [i] = v` and `(...s.log, x)` do: that variable's NAME.
static const AstNode *updated_name(const AstNode *item) {
    const AstNode *value = item->kind == NODE_FIELD ? item->first : item;
    const AstNode *part = value->first;
    bool is_literal = value->kind == NODE_TUPLE || value->kind == NODE_RECORD;
    if (is_literal && part && part->kind == NODE_SPREAD)
        part = part->first;
    else if (value->kind != NODE_WITH)
        return NULL;
    const AstNode *root = ast_path_root(part);
    if (root == part || root->kind != NODE_NAME || root->variable->holder)
        return NULL;
    return root;
}

static int emit_literal(Emitter *emitter, const AstNode *literal) {
    if (literal->kind == NODE_TUPLE)
        return emit_tuple(emitter, literal->span, literal->first, NULL);
    return emit_record(emitter, literal->span, literal->first);
}

// `{k: s.k with [t] = a, v: s.v with [t] = b}` builds s anew from its parts, so s gets a holder as if it were spread.
int emit_container(Emitter *emitter, const AstNode *literal) {
    const AstNode *name = NULL;
    for (const AstNode *item = literal->first; item && item->kind != NODE_SPREAD && !name; item = item->next)
        name = updated_name(item);
    if (!name)
        return emit_literal(emitter, literal);
    AstNode base = *name; // a copy, since the name itself is about to be redirected
    int whole = emitter->top;
    if (!holder_open(emitter, &base, whole, NULL, literal->first, NULL))
        return emit_literal(emitter, literal);
    emit_push(emitter, &base);
    emit_move(emitter, literal->span, whole, emit_literal(emitter, literal));
    return emitter_keep(emitter, whole);
}

int emit_tensor(Emitter *emitter, const AstNode *tensor) {
    int result = emitter->top;
    int constant = emitter_array(emitter, tensor);
    if (constant >= 0) {
        emit(emitter, tensor->span, OP_LOAD_CONSTANT, result, constant, 0);
        return emitter_keep(emitter, result);
    }
    const AstNode *item = tensor->first;
    bool has_spread = false;
    do {
        int piece = emitter->top;
        if (item && item->kind == NODE_SPREAD) {
            has_spread = true;
            emit_push(emitter, item->first);
            item = item->next;
        } else {
            emit(emitter, tensor->span, OP_TENSOR, piece, piece, push_piece(emitter, &item, NULL));
            emitter_keep(emitter, piece);
        }
    } while (item);
    if (has_spread || emitter->top > result + 1)
        emit(emitter, tensor->span, OP_CONCAT, result, result, emitter->top - result);
    return emitter_keep(emitter, result);
}

int emit_format(Emitter *emitter, const AstNode *format) {
    int text = emitter->top;
    FOR_EACH_CHILD (piece, format) {
        if (emitter->top - text == MAX_PIECE_ITEMS) {
            emit(emitter, format->span, OP_JOIN_TEXT, text, text, MAX_PIECE_ITEMS);
            emitter_keep(emitter, text);
        }
        int place = emitter->top;
        if (piece->kind == NODE_HOLE) {
            int value = emit_operand(emitter, piece->first);
            emit(emitter, piece->first->extent, OP_FORMAT, place, value, emitter_string(emitter, piece->symbol));
        } else {
            emit_push(emitter, piece);
        }
        emitter_keep(emitter, place);
    }
    if (emitter->top != text + 1)
        emit(emitter, format->span, OP_JOIN_TEXT, text, text, emitter->top - text);
    return emitter_keep(emitter, text);
}
