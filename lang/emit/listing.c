// Lists a program: one instruction a line, with its number and the line of source that it came from.
#include "lang/emit/listing.h"

#include <inttypes.h>
#include <string.h>

#include "lang/diagnostic.h"

typedef struct {
    const Program *program;
    FILE *out;
    const char *(*library_name)(void *context, int id);
    void *context;
} BytecodeListing;

static void dump_path(const Program *program, const ConstantPath *path, FILE *out) {
    for (const ConstantStep *step = path->steps; step < path->steps + path->count; step++) {
        if (step->form) {
            fprintf(out, "[%s]", step->form);
            continue;
        }
        const ConstantString *key = &program->constants[step->key].string;
        fputc('.', out);
        diagnostic_print_text(key->bytes, key->length, out);
    }
}

static void dump_constant(const Program *program, const Constant *constant, FILE *out) {
    switch (constant->kind) {
    case CONSTANT_INT: fprintf(out, "%" PRId64, constant->integer); break;
    case CONSTANT_FLOAT: fprintf(out, "%#g", constant->number); break;
    case CONSTANT_IMAGINARY: fprintf(out, "%gj", constant->number); break;
    case CONSTANT_STRING:
        fputc('"', out);
        diagnostic_print_text(constant->string.bytes, constant->string.length, out);
        fputc('"', out);
        break;
    case CONSTANT_KEYS:
        fputc('{', out);
        for (size_t i = 0; i < constant->keys.count; i++) {
            if (i > 0)
                fputs(", ", out);
            diagnostic_print_text(constant->keys.names[i].bytes, constant->keys.names[i].length, out);
        }
        fputc('}', out);
        break;
    case CONSTANT_PATH: dump_path(program, &constant->path, out); break;
    case CONSTANT_INT_ARRAY:
    case CONSTANT_FLOAT_ARRAY:
        fputs(constant->kind == CONSTANT_INT_ARRAY ? "i64[" : "f64[", out);
        for (int i = 0; i < constant->array.rank; i++)
            fprintf(out, "%s%" PRId64, i ? ", " : "", constant->array.shape[i]);
        fputc(']', out);
        break;
    }
}

static void dump_prototype_name(const BytecodeListing *listing, int index) {
    static const char *const unnamed[] = {[PROTOTYPE_PROGRAM] = "program",
                                          [PROTOTYPE_MODULE] = "module",
                                          [PROTOTYPE_FUNCTION] = "function",
                                          [PROTOTYPE_BLOCK] = "do"};
    const Prototype *prototype = &listing->program->prototypes[index];
    fprintf(listing->out, "%s#%d", prototype->name ? prototype->name : unnamed[prototype->kind], index);
}

static void dump_operand(const BytecodeListing *listing, const VmInstruction *instruction, int index, int position) {
    FILE *out = listing->out;
    int operand = instruction_operand(instruction, position);
    OperandKind kind = opcode_info[instruction->opcode].operands[position];
    if (kind == OPERAND_UNUSED)
        return;
    fputc(' ', out);
    switch (kind) {
    case OPERAND_COUNT:
    case OPERAND_NUMBER: fprintf(out, "%d", operand); break;
    case OPERAND_TARGET: fprintf(out, "-> %d", index + operand); break;
    case OPERAND_CONSTANT: dump_constant(listing->program, &listing->program->constants[operand], out); break;
    case OPERAND_PROTOTYPE: dump_prototype_name(listing, operand); break;
    case OPERAND_LIBRARY: fputs(listing->library_name(listing->context, operand), out); break;
    default:
        if (instruction->flags & MOVE_A << position)
            fprintf(out, "move(r%d)", operand);
        else
            fprintf(out, "r%d", operand);
    }
}

// The line of an offset, counted from a place whose line is known, so that a listing takes linear time.
static uint32_t line_from(const Source *source, uint32_t from, uint32_t line, uint32_t to) {
    for (; from < to; from++)
        line += source->text[from] == '\n';
    for (; from > to; from--)
        line -= source->text[from - 1] == '\n';
    return line;
}

void bytecode_dump(const Program *program, FILE *out, const char *(*library_name)(void *context, int id),
                   void *context) {
    BytecodeListing listing = {program, out, library_name, context};
    const Source *source = program->source;
    uint32_t offset = 0;
    uint32_t line = 1;
    for (int p = 0; p < program->prototype_count; p++) {
        const Prototype *prototype = &program->prototypes[p];
        if (p > 0)
            fputc('\n', out);
        dump_prototype_name(&listing, p);
        fputs(" in ", out);
        diagnostic_print_text(source->name, strlen(source->name), out);
        fprintf(out, ": %d parameters, %d captures, %d registers\n", prototype->parameter_count,
                prototype->capture_count, prototype->register_count);
        for (int i = 0; i < prototype->length; i++) {
            const VmInstruction *instruction = &prototype->code[i];
            line = line_from(source, offset, line, prototype->spans[i].offset);
            offset = prototype->spans[i].offset;
            fprintf(out, "%6d  line %-5" PRIu32 " %-17s", i, line, opcode_info[instruction->opcode].name);
            for (int position = 0; position < INSTRUCTION_OPERANDS; position++)
                dump_operand(&listing, instruction, i, position);
            if (instruction->flags & BRANCH_IF_TRUE)
                fputs(" if true", out);
            if (instruction->flags & TAKES_PART)
                fputs(" take", out);
            if (instruction->flags & COPIES_PART)
                fputs(" copy", out);
            fputc('\n', out);
        }
    }
}
