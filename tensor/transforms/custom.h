// Results whose gradient the caller supplies, or refuses.
#ifndef TENSOR_TRANSFORMS_CUSTOM_H
#define TENSOR_TRANSFORMS_CUSTOM_H

#include "tensor/graph/placeholder.h"
#include "tensor/graph/tape.h"

// Embed it as the first member of a larger structure.
typedef struct CustomRule {
    Attachment attachment;
    // Sets dx[i] for each argument, or leaves it NULL for zeros. `y` and `dy` have an entry for each result.
    bool (*backward)(struct CustomRule *rule, Tensor *const *arguments, Tensor *const *y, Tensor *const *dy,
                     Tensor **dx);
    bool has_forward; // whether transposing `backward` is a valid forward rule
    size_t result_count;
} CustomRule;

// Replaces each of the results, which are inexact, by the same value with the rule's gradient for the arguments. Other
// gradients that the results had still flow.
bool ts_custom_gradient(CustomRule *rule, Tensor *const *arguments, size_t argument_count, Tensor **results);

// A rule is for one example: it may not be linear, and may read what differs between examples even where its arguments
// do not. So a batch through which a gradient can reach one has to be a loop. A watch lasts while the function of a
// batch is traced, and notes the rules that are attached. Watches nest.
typedef struct RuleWatch {
    uint64_t open_scope; // the innermost gradient scope around it, or 0
    uint64_t next_scope; // Those within it have greater numbers.
    uint64_t tracking;   // the outermost scope that tracks an argument of a rule, or UINT64_MAX
    bool saw_symbolic;   // argument of a rule, of which it is not known who tracks it
    struct RuleWatch *outer;
} RuleWatch;

void ts_rule_watch_begin(RuleWatch *watch);
void ts_rule_watch_end(RuleWatch *watch);

// After the trace and the watch have ended: declines unless the batch's results, which may be NULL, can stand.
bool ts_rule_watch_allows(const RuleWatch *watch, Tensor *const *results, size_t count);

bool ts_is_custom_gradient(const Op *op);

// Declines if a gradient tape has a custom gradient on it that cannot be run forwards.
bool ts_has_forward_rules(const Tape *tape);

// The same value, which was made from `source` by means that have no gradient. A gradient that reaches it on the way to
// `source` fails with `message`, which must be static, where it would have been zero. A sparse value stays sparse.
Tensor *ts_refuse_gradient(Tensor *value, Tensor *source, const char *message);

#endif
