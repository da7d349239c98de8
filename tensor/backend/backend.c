#include "tensor/backend/backend.h"

_Thread_local Backend *ts_backend = &ts_cpu_backend;

Backend *ts_backend_switch(Backend *backend) {
    Backend *previous = ts_backend;
    ts_backend = backend;
    return previous;
}
