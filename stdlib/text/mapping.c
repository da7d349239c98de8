#include "stdlib/text/mapping.h"

#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/view.h"
#include "tensor/tables/text.h"

enum { MIN_MEAN_REPEATS = 2 };

typedef struct {
    const TextMapping *mapping;
    void *state;
    int count;
    Tensor *operands[TEXT_MAX_OPERANDS]; // temporaries
    Shape shape;                         // to which they broadcast
} TextCall;

static bool take_operands(Invocation *call, TextCall *map) {
    map->count = (int)strlen(map->mapping->kinds);
    assert(map->count <= TEXT_MAX_OPERANDS);
    map->shape = ts_scalar_shape;
    for (int i = 0; i < map->count; i++) {
        bool is_text = map->mapping->kinds[i] == 's';
        map->operands[i] = is_text ? tmp_strings_argument(call, i) : tmp_integer_argument(call, i);
        if (!map->operands[i] || !ts_shape_broadcast(&map->shape, &map->operands[i]->shape, &map->shape))
            return false;
    }
    return true;
}

// An operand of a single element stays so, and serves every position.
static bool broadcast_operands(TextCall *map) {
    for (int i = 0; i < map->count; i++) {
        Tensor *operand = map->operands[i];
        if (operand->size != 1)
            operand = ts_tmp(ts_broadcast_to(operand, &map->shape));
        map->operands[i] = ts_tmp(ts_values(operand));
        if (!map->operands[i])
            return false;
    }
    return true;
}

static void load_operands(const TextCall *map, int64_t at, TextOperands *in) {
    for (int i = 0; i < map->count; i++) {
        const Tensor *operand = map->operands[i];
        int64_t position = operand->size == 1 ? 0 : at;
        if (operand->dtype == TS_STR)
            in->text[i] = text_of(((String **)operand->data)[position]);
        else
            in->integer[i] = ((const int64_t *)operand->data)[position];
    }
}

static Tensor *tmp_map_each(TextCall *map) {
    if (!broadcast_operands(map))
        return NULL;
    Tensor *out = ts_tmp(ts_new(map->mapping->result, &map->shape));
    if (!out)
        return NULL;
    TextOperands in = {.result = out, .state = map->state};
    for (int64_t at = 0; at < out->size; at++) {
        load_operands(map, at, &in);
        if (!map->mapping->apply(&in, out->data + at * ts_dtype_size(out->dtype)))
            return NULL;
        // Work on a long string stops early at an interrupt, and leaves it to this check to fail.
        if (!ts_keep_going())
            return NULL;
    }
    return out;
}

// The entries of a dictionary that its codes use, in order of first use. So the first to fail is the one that would
// fail first among the elements, and one that no element has is never looked at. `*places` says where each entry went,
// with 0 for the unused.
static Tensor *tmp_used_entries(const TextCoding *coding, Tensor **places) {
    int64_t entries = coding->dictionary->size;
    *places = ts_tmp(ts_new_zeroed(ts_strong(TS_I32), TS_SHAPE(entries)));
    Tensor *order = ts_tmp(ts_new(ts_strong(TS_I32), TS_SHAPE(entries)));
    Tensor *marks = ts_tmp(ts_new_zeroed(ts_strong(TS_BOOL), TS_SHAPE(entries)));
    if (!*places || !order || !marks)
        return NULL;
    const int32_t *codes = (const int32_t *)coding->codes->data;
    bool *is_used = (bool *)marks->data;
    int32_t used = 0;
    for (int64_t i = 0; i < coding->codes->size && used < entries; i++) {
        int32_t code = codes[i];
        if (is_used[code])
            continue;
        is_used[code] = true;
        ((int32_t *)(*places)->data)[code] = used;
        ((int32_t *)order->data)[used++] = code;
    }
    Index first = {.kind = INDEX_SLICE, .has_stop = true, .stop = used, .step = 1};
    return ts_tmp(ts_gather(coding->dictionary, ts_tmp(ts_index(order, &first, 1)), 0));
}

// For each element, the value of its entry.
static Tensor *spread(Tensor *values, Tensor *places, Tensor *codes) {
    Tensor *by_code = ts_tmp(ts_gather(values, places, 0));
    return ts_values(ts_tmp(ts_gather(by_code, codes, 0)));
}

// Distinct strings may have given equal ones, as in `lower`, so the results need a dictionary of their own.
static Tensor *spread_text(Tensor *results, Tensor *places, Tensor *codes) {
    TextCoding coding;
    Tensor *text = NULL;
    if (ts_encode_text(results, &coding))
        text = ts_coded_text((TextCoding){ts_retain(coding.dictionary), spread(coding.codes, places, codes)});
    ts_coding_release(&coding);
    return text;
}

static Tensor *tmp_map_entries(TextCall *map, int coded, const TextCoding *coding) {
    Tensor *places;
    map->operands[coded] = tmp_used_entries(coding, &places);
    if (!map->operands[coded])
        return NULL;
    map->shape = map->operands[coded]->shape;
    Tensor *results = tmp_map_each(map);
    if (!results)
        return NULL;
    if (results->dtype == TS_STR)
        return ts_tmp(spread_text(results, places, coding->codes));
    Tensor *out = ts_tmp(spread(results, places, coding->codes));
    if (out)
        ts_inherit_text_digits(out, results);
    return out;
}

// The position of the only operand that has several elements, if that is a vector of text. Otherwise -1.
static int lone_text_vector(const TextCall *map) {
    if (map->shape.rank != 1 || map->shape.dim[0] == 0)
        return -1;
    int found = -1;
    for (int i = 0; i < map->count; i++) {
        if (map->operands[i]->size == 1)
            continue;
        if (found >= 0 || map->operands[i]->dtype != TS_STR)
            return -1;
        found = i;
    }
    return found;
}

Value text_map(Invocation *call, const TextMapping *mapping, void *state) {
    TextCall map = {.mapping = mapping, .state = state};
    if (!take_operands(call, &map))
        return FAILED;
    TextCoding coding = {0};
    int coded = lone_text_vector(&map);
    if (coded >= 0 && ts_is_computed(map.operands[coded]) && !ts_find_coding(map.operands[coded], &coding))
        return FAILED;
    Tensor *out;
    if (coding.codes && coding.dictionary->size * MIN_MEAN_REPEATS <= coding.codes->size)
        out = tmp_map_entries(&map, coded, &coding);
    else
        out = tmp_map_each(&map);
    ts_coding_release(&coding);
    return value_tensor(ts_retain(out));
}

Value builtin_text_map(Invocation *call) {
    return text_map(call, call->data, NULL);
}
