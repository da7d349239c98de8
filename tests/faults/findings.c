// Replays the inputs on which the fuzzers once failed.
#include <glob.h>
#include <stdlib.h>

#include "tests/faults/sweep.h"
#include "tests/fuzz/targets.h"

// The input's folder is named after its target.
static void replay(const void *path) {
    size_t length;
    char *bytes = sweep_read(path, &length), *folder = strdup(path);
    *strrchr(folder, '/') = '\0';
    const FuzzTarget *target = fuzz_target_named(strrchr(folder, '/') + 1);
    sweep_case("%zu bytes", length);
    sweep_require(target && fuzz_try(target, bytes, length), "it cannot be tried");
    free(folder);
    free(bytes);
}

TEST(no_finding_comes_back) {
    glob_t found;
    ck_assert(glob(sweep_path("fuzz/findings/*/*"), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        sweep_part(found.gl_pathv[i], replay, found.gl_pathv[i]);
    globfree(&found);
    sweep_finish("findings of the fuzzers");
}
END_TEST
