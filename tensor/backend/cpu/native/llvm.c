#include "tensor/backend/cpu/native/llvm.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/native/elements.h"
#include "tensor/core/compiling.h"
#include "tensor/core/error.h"

// Opaque pointers are the default from version 15.
enum { OLDEST_VERSION = 15, NEWEST_VERSION = 24 };

// LLVM aborts when it cannot allocate, so it is used only while the system has this much address space to give.
enum { ROOM_TO_COMPILE = 256 << 20 };

// ---- The C interface
//
// It is stable, and declaring the little that is used spares the build several hundred megabytes of headers. All of
// its objects are opaque pointers, and a function that gives an int gives 0 for success.

typedef struct {
    unsigned optimisation_level;
    int code_model, keeps_frame_pointers, selects_quickly;
    void *memory_manager;
} EngineOptions;

enum { OPTIMISE_DEFAULT = 2, VERIFY_QUIETLY = 2 };

#if defined(__x86_64__)
#define TARGET(part) "LLVMInitializeX86" part
#else
#define TARGET(part) "LLVMInitializeAArch64" part
#endif

// X(result, name without its "LLVM", parameters)
#define FUNCTIONS(X)                                                                                                \
    X(void, AddGlobalMapping, (void *engine, void *global, void *address))                                          \
    X(void, AddTargetDependentFunctionAttr, (void *function, const char *name, const char *value))                  \
    X(void, ConsumeError, (void *error))                                                                            \
    X(void *, ContextCreate, (void))                                                                                \
    X(void, ContextDispose, (void *context))                                                                        \
    X(int, CreateMCJITCompilerForModule, (void **engine, void *module, EngineOptions *, size_t size, char **error)) \
    X(void *, CreateMemoryBufferWithMemoryRangeCopy, (const char *text, size_t length, const char *name))           \
    X(void *, CreatePassBuilderOptions, (void))                                                                     \
    X(void, DisposeExecutionEngine, (void *engine))                                                                 \
    X(void, DisposeMessage, (char *message))                                                                        \
    X(void, DisposeModule, (void *module))                                                                          \
    X(void, DisposePassBuilderOptions, (void *options))                                                             \
    X(void *, GetExecutionEngineTargetMachine, (void *engine))                                                      \
    X(void *, GetFirstFunction, (void *module))                                                                     \
    X(uint64_t, GetFunctionAddress, (void *engine, const char *name))                                               \
    X(char *, GetHostCPUName, (void))                                                                               \
    X(unsigned, GetIntrinsicID, (void *function))                                                                   \
    X(void *, GetNextFunction, (void *function))                                                                    \
    X(const char *, GetValueName2, (void *value, size_t *length))                                                   \
    X(void, InitializeMCJITCompilerOptions, (EngineOptions *, size_t size))                                         \
    X(int, IsDeclaration, (void *global))                                                                           \
    X(void, ParseCommandLineOptions, (int count, const char *const *words, const char *overview))                   \
    X(int, ParseIRInContext, (void *context, void *buffer, void **module, char **error))                            \
    X(int, RemoveModule, (void *engine, void *module, void **removed, char **error))                                \
    X(void *, RunPasses, (void *module, const char *pipeline, void *machine, void *options))                        \
    X(void, SetTarget, (void *module, const char *triple))                                                          \
    X(char *, GetDefaultTargetTriple, (void))                                                                       \
    X(int, VerifyModule, (void *module, int action, char **error))

static struct {
#define X(result, name, parameters) result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    FUNCTIONS(X)
#undef X
} llvm;

static const char *const function_names[] = {
#define X(result, name, parameters) "LLVM" #name,
    FUNCTIONS(X)
#undef X
        NULL};

// ---- Loading

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static _Atomic int version;
static _Atomic bool unavailable;

static bool start_target(SharedObject *library) {
    static const char *const steps[] = {TARGET("TargetInfo"), TARGET("Target"), TARGET("TargetMC"),
                                        TARGET("AsmPrinter")};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        SharedFunction step = ts_shared_function(library, steps[i]);
        if (!step)
            return false;
        step();
    }
    return true;
}

// On x86, LLVM would turn a minimum or a selection in a loop into a branch, which data seldom lets be predicted.
static void keep_selections(void) {
#ifdef __x86_64__
    llvm.ParseCommandLineOptions(2, (const char *[]){"tsl", "-x86-cmov-converter=false"}, "");
#endif
}

// Distributions name the library in these ways.
static bool load_version(int major) {
    for (int style = 0; style < 3; style++) {
        char file[32];
        if (style == 0)
            snprintf(file, sizeof file, "libLLVM-%d.so.1", major);
        else if (style == 1)
            snprintf(file, sizeof file, "libLLVM.so.%d.1", major);
        else
            snprintf(file, sizeof file, "libLLVM-%d.so", major);
        SharedObject library = {.file = file, .folder = LLVM_FOLDER, .package = "libllvm15"};
        if (ts_shared_bind(&library, function_names, &llvm) && start_target(&library)) {
            keep_selections();
            return true;
        }
    }
    return false;
}

// The oldest comes first, since it is the quickest to load.
static void load(void) {
#if defined(__x86_64__) || defined(__aarch64__)
    for (int major = OLDEST_VERSION; major <= NEWEST_VERSION && !version && ts_can_map(ROOM_TO_COMPILE); major++)
        if (load_version(major))
            version = major;
    ts_error_clear();
#endif
    unavailable = version == 0;
}

bool ts_native_enabled(void) {
    return ts_compiling_enabled() && !unavailable;
}

bool ts_native_load(void) {
    if (!ts_native_enabled())
        return false;
    pthread_once(&load_once, load);
    return !unavailable;
}

int ts_native_version(void) {
    return version;
}

// ---- Compiling

#define AVX2_FEATURES "+avx2,+fma,+bmi,+bmi2,+f16c"

// The features are those that kernels.c tests for.
static const struct InstructionSet {
    const char *name, *features;
    int vector_bytes;
} instruction_sets[] = {
    {"avx512", AVX2_FEATURES ",+avx512f,+avx512bw,+avx512dq,+avx512vl", 64},
    {"avx2", AVX2_FEATURES, 32},
    {"baseline", "", 16},
};

static const struct InstructionSet *instruction_set(void) {
    const struct InstructionSet *set = instruction_sets;
    while (strcmp(set->name, ts_kernels->isa) != 0)
        set++;
    return set;
}

int ts_native_vector_bytes(void) {
    return instruction_set()->vector_bytes;
}

// A text that does not parse is a mistake in what wrote it, which only a build with assertions tells of.
static void dismiss(char *message, bool failed) {
#ifndef NDEBUG
    if (failed && message)
        fprintf(stderr, "LLVM: %s\n", message);
#endif
    (void)failed;
    if (message)
        llvm.DisposeMessage(message);
}

static void *parse(void *context, const char *text) {
    void *buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "tsl");
    void *module = NULL;
    char *message = NULL;
    bool failed = llvm.ParseIRInContext(context, buffer, &module, &message);
    if (!failed && llvm.VerifyModule(module, VERIFY_QUIETLY, &message)) {
        llvm.DisposeModule(module);
        failed = true;
    }
    dismiss(message, failed);
    return failed ? NULL : module;
}

static void *address_of_symbol(const char *name) {
    Loop loop = ts_native_loop_named(name);
    if (!loop)
        return dlsym(RTLD_DEFAULT, name);
    void *address;
    memcpy(&address, &loop, sizeof address);
    return address;
}

// Tells each function what it may use, and the engine where the declared ones are. It would abort at one that it
// missed.
static bool link_functions(void *engine, void *module) {
    char *processor = llvm.GetHostCPUName();
    bool ok = true;
    for (void *function = llvm.GetFirstFunction(module); function && ok; function = llvm.GetNextFunction(function)) {
        if (!llvm.IsDeclaration(function)) {
            llvm.AddTargetDependentFunctionAttr(function, "target-features", instruction_set()->features);
            llvm.AddTargetDependentFunctionAttr(function, "tune-cpu", processor);
        } else if (!llvm.GetIntrinsicID(function)) {
            void *address = address_of_symbol(llvm.GetValueName2(function, &(size_t){0}));
            ok = address != NULL;
            if (ok)
                llvm.AddGlobalMapping(engine, function, address);
        }
    }
    llvm.DisposeMessage(processor);
    return ok;
}

static bool optimise(void *engine, void *module, const char *pipeline) {
    void *options = llvm.CreatePassBuilderOptions();
    void *error = llvm.RunPasses(module, pipeline, llvm.GetExecutionEngineTargetMachine(engine), options);
    llvm.DisposePassBuilderOptions(options);
    if (error)
        llvm.ConsumeError(error);
    return !error;
}

// The engine takes the module, even if it cannot be made.
static void *make_engine(void *module) {
    char *triple = llvm.GetDefaultTargetTriple();
    llvm.SetTarget(module, triple);
    llvm.DisposeMessage(triple);

    EngineOptions options;
    llvm.InitializeMCJITCompilerOptions(&options, sizeof options);
    options.optimisation_level = OPTIMISE_DEFAULT;
    void *engine = NULL;
    char *message = NULL;
    bool failed = llvm.CreateMCJITCompilerForModule(&engine, module, &options, sizeof options, &message);
    dismiss(message, failed);
    return failed ? NULL : engine;
}

// The module is taken back and freed once it is compiled, so an engine holds only machine code.
static void generate(void *module, const char *pipeline, MachineCode *code) {
    code->engine = make_engine(module);
    if (!code->engine)
        return;
    if (link_functions(code->engine, module) && (!pipeline || optimise(code->engine, module, pipeline)))
        code->entry = (SharedFunction)(uintptr_t)llvm.GetFunctionAddress(code->engine, "entry");
    char *message = NULL;
    llvm.RemoveModule(code->engine, module, &module, &message);
    llvm.DisposeModule(module);
}

bool ts_llvm_compile(const char *text, const char *pipeline, MachineCode *code) {
    *code = (MachineCode){0};
    if (!ts_native_load() || !ts_can_map(ROOM_TO_COMPILE))
        return false;
    void *context = llvm.ContextCreate();
    void *module = parse(context, text);
    if (module)
        generate(module, pipeline, code);
    llvm.ContextDispose(context);
    if (!code->entry)
        ts_llvm_discard(code);
    return code->entry != NULL;
}

void ts_llvm_discard(MachineCode *code) {
    if (code->engine)
        llvm.DisposeExecutionEngine(code->engine);
    *code = (MachineCode){0};
}
