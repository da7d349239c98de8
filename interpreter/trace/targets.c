#include "interpreter/trace/targets.h"

#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/shape/view.h"

bool places_add(Places *places, int pc) {
    int position = 0;
    while (position < places->count && places->at[position] < pc)
        position++;
    if (position < places->count && places->at[position] == pc)
        return true;
    if (places->count == MAX_TARGETS)
        return ts_decline("the code can be left at more than %d places", MAX_TARGETS);
    memmove(&places->at[position + 1], &places->at[position], (size_t)(places->count - position) * sizeof(int));
    places->at[position] = pc;
    places->count++;
    return true;
}

static bool flag_is(Value flag, bool truth) {
    return flag.kind == VALUE_BOOL && (flag.as.integer != 0) == truth;
}

Value flag_of(Value boolean) {
    if (value_failed(boolean))
        return FAILED;
    if (!value_is_symbolic(boolean)) {
        bool truth;
        return value_to_bool(boolean, &truth) ? flag_known(truth) : FAILED;
    }
    TmpMark mark = ts_tmp_mark();
    Tensor *x = boolean.as.tensor;
    if (ts_rank(x) > 0)
        x = ts_tmp(ts_reshape(x, &ts_scalar_shape));
    return value_tensor(ts_tmp_end(mark, ts_cast(x, TS_BOOL)));
}

Value flag_not(Value flag) {
    if (flag.kind == VALUE_BOOL)
        return flag_known(!flag.as.integer);
    return value_failed(flag) ? FAILED : value_tensor(ts_not(flag.as.tensor));
}

Value flag_and(Value a, Value b) {
    if (value_failed(a) || value_failed(b))
        return FAILED;
    if (flag_is(a, false) || flag_is(b, true))
        return value_retain(a);
    if (flag_is(b, false) || flag_is(a, true))
        return value_retain(b);
    return value_tensor(ts_and(a.as.tensor, b.as.tensor));
}

static Value flag_or(Value a, Value b) {
    if (flag_is(a, true) || flag_is(b, false))
        return value_retain(a);
    if (flag_is(b, true) || flag_is(a, false))
        return value_retain(b);
    return value_tensor(ts_or(a.as.tensor, b.as.tensor));
}

void targets_init(Targets *targets, int pc) {
    targets->places.count = 1;
    targets->places.at[0] = pc;
    targets->flags[0] = flag_known(true);
}

void targets_free(Targets *targets) {
    value_release_all(targets->flags, (size_t)targets->places.count);
    targets->places.count = 0;
}

bool targets_include(const Targets *targets, int pc) {
    for (int i = 0; i < targets->places.count; i++)
        if (targets->places.at[i] == pc)
            return true;
    return false;
}

Value targets_split(Targets *targets, Targets *rest) {
    assert(targets->places.count > 1);
    rest->places.count = targets->places.count - 1;
    for (int i = 0; i < rest->places.count; i++) {
        rest->places.at[i] = targets->places.at[i + 1];
        rest->flags[i] = targets->flags[i + 1];
    }
    Value flag = targets->flags[0];
    targets_init(targets, targets_first(targets));
    return flag;
}

bool targets_divert(Targets *targets, Value flag, int instead) {
    if (targets_are_certain(targets) && flag.kind == VALUE_BOOL) {
        targets->places.at[0] = flag.as.integer ? targets_first(targets) : instead;
        return true;
    }
    Places places = targets->places;
    if (value_failed(flag) || !places_add(&places, instead))
        return false;
    assert(places.at[1] == instead);
    Value flags = targets_flags(targets, &places);
    if (value_failed(flags))
        return false;
    Value *items = flags.as.tuple->items;
    value_replace(&items[1], value_is_dead(items[1]) ? flag_known(true) : flag_or(items[0], items[1]));
    value_replace(&items[0], flag_and(items[0], flag));
    bool ok = !value_any_failed(items, 2) && targets_from_flags(targets, &places, items);
    value_release(flags);
    return ok;
}

Value targets_flags(const Targets *targets, const Places *places) {
    Value flags = tuple_new((size_t)places->count);
    int next = 0;
    for (int i = 0; !value_failed(flags) && i < places->count; i++) {
        Value *flag = &flags.as.tuple->items[i];
        if (next == targets->places.count)
            *flag = DEAD;
        else if (places->at[i] == targets->places.at[next])
            *flag = value_retain(targets->flags[next++]);
        else
            *flag = flag_known(false);
    }
    assert(value_failed(flags) || next == targets->places.count);
    return flags;
}

bool targets_from_flags(Targets *targets, const Places *places, const Value *flags) {
    targets_free(targets);
    int count = 0;
    for (int i = 0; i < places->count; i++) {
        if (value_is_dead(flags[i]) || flag_is(flags[i], false))
            continue;
        targets->places.at[count] = places->at[i];
        targets->flags[count++] = value_retain(flags[i]);
        if (flag_is(flags[i], true))
            break;
    }
    targets->places.count = count;
    if (count == 0)
        return ts_decline("a loop never ends");
    value_replace(&targets->flags[count - 1], flag_known(true));
    return true;
}
