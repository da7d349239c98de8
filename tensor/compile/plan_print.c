// Listing a plan for a person.

#include <inttypes.h>

#include "tensor/compile/control.h"
#include "tensor/compile/ir/pipeline.h"
#include "tensor/compile/plan_parts.h"
#include "tensor/compile/plan_swaps.h"

static const char *indent(int depth) {
    static const char spaces[] = "                                                ";
    int longest = (int)sizeof spaces - 1;
    return spaces + ts_max(longest - 2 * depth, 0);
}

static void print_slot(const Tensor *tensor, FILE *out) {
    const Slot *slot = (const Slot *)tensor;
    switch (slot->home) {
    case IN_INPUT: fprintf(out, "input%zu", slot->place); break;
    case IN_RESULT: fprintf(out, "result%zu", slot->place); break;
    case IN_ARENA: fprintf(out, "arena+%zu", slot->place + (size_t)slot->offset); break;
    case IN_CONSTANT: fputs("constant", out); break;
    }
    fprintf(out, " %s%s", ts_dtype_name(tensor->dtype), TS_SHOW(&tensor->shape));
}

static void print_slots(Tensor *const *tensors, int count, FILE *out) {
    for (int i = 0; i < count; i++) {
        if (i > 0)
            fputs(", ", out);
        print_slot(tensors[i], out);
    }
}

static void print_launch(const Launch *launch, int depth, FILE *out) {
    const IrKernel *kernel = launch->kernel;
    fprintf(out, "%skernel over %s (", indent(depth), TS_SHOW(&kernel->space));
    print_slots(launch->inputs, kernel->input_count, out);
    fputs(") -> ", out);
    print_slots(launch->outputs, ts_ir_output_count(kernel), out);
    fputc('\n', out);
    ts_ir_print(kernel, indent(depth + 2), out);
}

static void print_call(const Step *step, int depth, FILE *out) {
    fprintf(out, "%s%s%s (", indent(depth), step->kind == STEP_CHECK ? "check for " : "", step->call.op->name);
    print_slots(step->call.in, step->call.count, out);
    fputc(')', out);
    if (step->output_count > 0) {
        fputs(" -> ", out);
        print_slots(ts_step_outputs(step), step->output_count, out);
    }
    fputc('\n', out);
    if (step->call.op->primitive == PRIM_PIPELINE)
        ts_pipeline_print(((const PipelineAttrs *)step->call.attrs)->pipeline, indent(depth + 1), indent(depth + 3),
                          out);
}

static void print_opening(const Step *step, int depth, FILE *out) {
    const PlanLoop *loop = step->loop;
    fprintf(out, "%s%s ", indent(depth), loop ? "loop while" : "branch if");
    print_slot(step->tensors[0], out);
    if (loop && loop->independent)
        fprintf(out, ", %" PRId64 " independent rounds", loop->rounds);
    else if (loop && loop->rounds != UNKNOWN_ROUNDS)
        fprintf(out, ", at most %" PRId64 " rounds", loop->rounds);
    fputc('\n', out);
}

static void print_closing(const Plan *plan, const Step *step, int depth, FILE *out) {
    const PlanLoop *loop = step->kind == STEP_REPEAT ? plan->steps[step->partner].loop : NULL;
    for (int i = 0; i < step->input_count; i++) {
        fprintf(out, "%s%s ", indent(depth), loop && ts_is_swap(loop, i) ? "swap" : "move");
        print_slot(step->tensors[i], out);
        fputs(" -> ", out);
        print_slot(ts_step_outputs(step)[i], out);
        fputc('\n', out);
    }
    fprintf(out, "%s%s\n", indent(depth - 1), step->kind == STEP_ELSE ? "else" : "end");
}

void ts_plan_print(const Plan *plan, FILE *out) {
    int depth = 1;
    for (size_t i = 0; i < plan->step_count; i++) {
        const Step *step = &plan->steps[i];
        switch (step->kind) {
        case STEP_LAUNCH: print_launch(&step->launch, depth, out); break;
        case STEP_LOOP:
        case STEP_IF: print_opening(step, depth++, out); break;
        case STEP_ELSE: print_closing(plan, step, depth, out); break;
        case STEP_REPEAT:
        case STEP_END: print_closing(plan, step, depth--, out); break;
        default: print_call(step, depth, out); break;
        }
    }
}
