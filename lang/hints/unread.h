// Bindings whose value is never read. The code generator finds them, since it knows where each value dies.
#ifndef LANG_HINTS_UNREAD_H
#define LANG_HINTS_UNREAD_H

#include "lang/check/scope.h"

// Whether binding this NAME, if nothing then reads it, is likely an attempt to change something else.
bool unread_is_mistake(const FunctionScope *function, const AstNode *name);

void unread_report(CompileJob *job, const FunctionScope *function, const AstNode *name);

#endif
