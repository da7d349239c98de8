#include "tensor/compile/ir/pipeline.h"

#include <inttypes.h>
#include <string.h>

#include "tensor/core/memory.h"

Pipeline *ts_pipeline_new(void) {
    Pipeline *pipeline = ts_alloc_zeroed(1, sizeof *pipeline);
    if (pipeline)
        pipeline->refs = 1;
    return pipeline;
}

void ts_pipeline_release(Pipeline *pipeline) {
    if (!pipeline || --pipeline->refs > 0)
        return;
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        ts_free(pipeline->stages[i].kernel);
        ts_free(pipeline->stages[i].places);
    }
    ts_free(pipeline->stages);
    ts_free(pipeline);
}

bool ts_pipeline_add(Pipeline *pipeline, Stage stage) {
    if (!ts_reserve(&pipeline->stages, &pipeline->stage_capacity, pipeline->stage_count + 1, sizeof(Stage)))
        return false;
    Place *places = ts_alloc_array((size_t)stage.place_count, sizeof(Place));
    if (!places)
        return false;
    stage.places = memcpy(places, stage.places, (size_t)stage.place_count * sizeof(Place));
    stage.kernel = ts_ir_copy(stage.kernel);
    pipeline->stages[pipeline->stage_count++] = stage;
    return stage.kernel != NULL;
}

int64_t ts_pipeline_outer_size(const Pipeline *pipeline) {
    int64_t size = 1;
    for (int axis = 0; axis < pipeline->axis; axis++)
        size *= pipeline->outer[axis];
    return size;
}

static void print_places(const Place *places, int count, FILE *out) {
    for (int i = 0; i < count; i++) {
        fputs(i > 0 ? ", " : "", out);
        if (places[i].kind == PLACE_SCRATCH)
            fprintf(out, "scratch%+" PRId64, places[i].offset);
        else
            fprintf(out, "%s%d", places[i].kind == PLACE_INPUT ? "in" : "out", places[i].index);
    }
}

void ts_pipeline_print(const Pipeline *pipeline, const char *indent, const char *deeper, FILE *out) {
    static const char *const names[] = {[STAGE_KERNEL] = "kernel", [STAGE_PRODUCT] = "product", [STAGE_COPY] = "copy"};
    fprintf(out, "%stiles of %" PRId64 " rows along axis %d\n", indent, pipeline->tile_rows, pipeline->axis);
    for (const Stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->stage_count; stage++) {
        int inputs = stage->kind == STAGE_COPY ? 1 : stage->kernel->input_count;
        fprintf(out, "%s%s over %s (", indent, names[stage->kind], TS_SHOW(&stage->kernel->space));
        print_places(stage->places, inputs, out);
        fputs(") -> ", out);
        print_places(stage->places + inputs, stage->place_count - inputs, out);
        fputc('\n', out);
        if (stage->kind == STAGE_KERNEL)
            ts_ir_print(stage->kernel, deeper, out);
    }
}
