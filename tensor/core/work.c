#include "tensor/core/work.h"

_Thread_local WorkCounts ts_work;
