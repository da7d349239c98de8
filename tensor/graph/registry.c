#include "tensor/graph/registry.h"

#include <assert.h>
#include <string.h>

#include "tensor/graph/op.h"

// The linker defines these symbols at the ends of the section.
extern const Op *const first_entry[] __asm__("__start_ts_ops");
extern const Op *const end_of_entries[] __asm__("__stop_ts_ops");

size_t ts_op_count(void) {
    return (size_t)(end_of_entries - first_entry);
}

const Op *ts_op_at(size_t index) {
    assert(index < ts_op_count());
    return first_entry[index];
}

bool ts_op_is_registered(const Op *op) {
    for (size_t i = 0; i < ts_op_count(); i++)
        if (first_entry[i] == op)
            return true;
    return false;
}

const Op *ts_op_named(const char *name) {
    for (size_t i = 0; i < ts_op_count(); i++)
        if (strcmp(first_entry[i]->name, name) == 0)
            return first_entry[i];
    return NULL;
}
