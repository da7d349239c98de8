// Listing a plan for a person.

#include "tensor/compile/plan_parts.h"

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

static void print_launch(const Launch *launch, FILE *out) {
    const IrKernel *kernel = launch->kernel;
    fprintf(out, "  kernel over %s (", TS_SHOW(&kernel->space));
    print_slots(launch->inputs, kernel->input_count, out);
    fputs(") -> ", out);
    print_slots(launch->outputs, ts_ir_output_count(kernel), out);
    fputc('\n', out);
    ts_ir_print(kernel, "      ", out);
}

static void print_call(const Step *step, FILE *out) {
    fprintf(out, "  %s%s (", step->kind == STEP_CHECK ? "check for " : "", step->call.op->name);
    print_slots(step->call.in, step->call.count, out);
    fputc(')', out);
    if (step->out) {
        fputs(" -> ", out);
        print_slots(step->out->is_tuple ? ts_parts(step->out) : &step->out, ts_result_count(step->out), out);
    }
    fputc('\n', out);
}

void ts_plan_print(const Plan *plan, FILE *out) {
    for (size_t i = 0; i < plan->step_count; i++) {
        const Step *step = &plan->steps[i];
        if (step->kind == STEP_LAUNCH)
            print_launch(&step->launch, out);
        else
            print_call(step, out);
    }
}
