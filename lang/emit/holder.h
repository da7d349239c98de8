// Lets a value that is being rebuilt give up the parts that are being replaced.
//
// In `s.log = (...s.log, x)` and `{...s, log: (...s.log, x)}`, the record still holds the old log while the new one is
// made, so the log would be copied. A *holder* is the register that has the record meanwhile. The reads of `s` in the
// new parts are made reads of the holder, which leaves the holder as the only owner if that was the last use of `s`.
// The last read of a part that is being replaced may then take it out (TAKES_PART). If anything else holds the record,
// the VM sees that in its count, and takes nothing.
#ifndef LANG_EMIT_HOLDER_H
#define LANG_EMIT_HOLDER_H

#include "lang/emit/emitter.h"

typedef struct Holder Holder;

// Redirects the reads of `base` in the expressions from `first` up to `end` to a register, which must have that value
// while they are evaluated. It gives NULL, and changes nothing, if no part could be taken.
//
// `replaced` is the path of a WITH, or the first of the FIELDs up to `end`. With NULL, all of the value is given up.
Holder *holder_open(Emitter *emitter, const AstNode *base, int index, const AstNode *replaced, const AstNode *first,
                    const AstNode *end);

// Whether a variable's own register can be its holder while an expression is evaluated: that does not rebind it,
// capture it, or jump to where it is read again.
bool holder_can_be_variable(const Variable *variable, const AstNode *node);

// These go around the code of a MEMBER or an INDEX. The first gives the start of it that may be taken, or NULL.
const AstNode *holder_begin_read(const AstNode *node);
void holder_end_read(const AstNode *node);

// Whether no read that is still to come needs the part at a path. The holder may be NULL.
bool holder_is_done_with(const Holder *holder, const AstNode *path);

#endif
