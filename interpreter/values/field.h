// Fields of records, modules and native values.
#ifndef INTERPRETER_VALUES_FIELD_H
#define INTERPRETER_VALUES_FIELD_H

#include "interpreter/values/record.h"

// `value.key`. If there is no such field, the error says what a method of that name is called in tsl.
Value operator_field(Vm *vm, Value value, const Key *key);

#endif
