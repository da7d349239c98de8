// Tests of loading libraries on first need.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tensor/core/system/shared_object.h"
#include "tests/unit/test.h"

TEST(a_library_is_loaded_from_its_folder) {
    struct link_map *system_copy;
    ck_assert(dlinfo(dlopen("libm.so.6", RTLD_LAZY), RTLD_DI_LINKMAP, &system_copy) == 0);
    char folder[] = "/tmp/tsl-XXXXXX";
    char path[sizeof folder + sizeof "/libonlyhere.so"];
    ck_assert(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/libonlyhere.so", folder);
    // Under an emulator, the name that a library is opened by is not where it lies.
    char opened[32];
    snprintf(opened, sizeof opened, "/proc/self/fd/%d", open(system_copy->l_name, O_RDONLY));
    char target[PATH_MAX] = "";
    ck_assert(readlink(opened, target, sizeof target - 1) > 0);
    ck_assert(symlink(target, path) == 0);

    SharedObject library = {.file = "libonlyhere.so", .folder = folder, .package = "none"};
    double (*cube_root)(double) = (double (*)(double))ts_shared_function(&library, "cbrt");
    unlink(path);
    rmdir(folder);
    ASSERT_OK(cube_root);
    ck_assert_double_eq(cube_root(8), 2);
}
END_TEST

TEST(the_system_is_searched_if_the_folder_lacks_it) {
    SharedObject library = {.file = "libm.so.6", .folder = "/no/such/folder", .package = "libc6"};
    ASSERT_OK(ts_shared_function(&library, "cbrt"));
    ASSERT_FAILS(ts_shared_function(&library, "no_such_function"), "libm.so.6 has no symbol no_such_function");
}
END_TEST

#define MATH_SYMBOLS(X) X(cbrt) X(signgam) X(lgamma)

TEST(a_symbol_table_holds_functions_and_variables) {
    SharedObject library = {.file = "libm.so.6", .package = "libc6"};
    TS_SYMBOL_TABLE(MATH_SYMBOLS) libm;
    ASSERT_OK(TS_SHARED_BIND(&library, MATH_SYMBOLS, &libm));
    ck_assert_double_eq(libm.cbrt(8), 2);
    libm.lgamma(-0.5);
    ck_assert_int_eq(*libm.signgam, -1);

    SharedObject other = {.file = "libc.so.6", .package = "libc6"};
    ASSERT_FAILS(TS_SHARED_BIND(&other, MATH_SYMBOLS, &libm), "libc.so.6 has no symbol cbrt");
}
END_TEST

TEST(a_missing_library_is_named_with_its_package) {
    SharedObject library = {.file = "libnowhere.so.1", .folder = "", .package = "libnowhere1"};
    ASSERT_FAILS(ts_shared_load(&library), "cannot load libnowhere.so.1 (it needs the Debian package libnowhere1)");
}
END_TEST
