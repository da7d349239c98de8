// Checking the fractions of quantiles.
#include "tensor/backend/cpu/drivers/drivers.h"

bool ts_cpu_check_fractions(const Call *call) {
    assert(call->in[0]->dtype == TS_F64);
    for (int64_t i = 0; i < call->in[0]->size; i++) {
        double q = *(const double *)ts_element(call->in[0], i);
        if (!(q >= 0 && q <= 1))
            return ts_fail("q must be from 0 to 1, got %g", q);
        if (!ts_keep_going())
            return false;
    }
    return true;
}
