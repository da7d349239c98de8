// The check that turns a condition into an error.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/primitives/shape.h"

bool ts_cpu_check_guard(const Call *call) {
    const GuardAttrs *attrs = call->attrs;
    const Tensor *wrong = call->in[1];
    assert(wrong->dtype == TS_BOOL && wrong->size == 1);
    if (wrong->data[0])
        return ts_fail("%s", attrs->message);
    return true;
}
