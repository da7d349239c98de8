// Whether a named function can really be used after a name that it captured has been rebound. Their order in the text
// does not settle that: a `break` may lie between them, or they may be in different branches, or a loop may bring the
// use round again.
#ifndef LANG_CHECK_STALE_H
#define LANG_CHECK_STALE_H

#include "lang/check/scope.h"

typedef struct {
    const AstNode *use, *rebinding; // NAMEs, or both NULL
} StaleUse;

// Follows every path through `body`, which is that of the function that `function` is defined in. The checker need not
// have finished with it: names that are not resolved yet count as neither uses nor rebindings.
StaleUse stale_find_use(const FunctionScope *function, const AstNode *body);

#endif
