AC_PREREQ([2.69])
AC_INIT([tsl], [0.1.0])
AC_CONFIG_SRCDIR([tensor/core/tensor.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config was not found. On Debian or Ubuntu: apt-get install pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [TSL_MISSING([pkg-config], [pkg-config])])

AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])

# GCC clears and copies structures of a few hundred bytes with `rep` instructions, which cost more than a small
# tensor operation.
TSL_OPTIONAL_FLAG([TUNING_CFLAGS], [-mstringop-strategy=libcall])

# This pass of GCC 12 reuses a vector that was stored earlier in a loop, although a later store overlapped it in part.
TSL_OPTIONAL_FLAG([TUNING_CFLAGS], [-fno-predictive-commoning])

# The kernels need these parts of GCC's -O3. Asking for that level would not do, as the -O2 in CFLAGS comes after it.
TSL_OPTIONAL_FLAG([VECTORISE_CFLAGS], [-fvect-cost-model=dynamic -funswitch-loops -fpeel-loops])

# Otherwise the speed of a short loop varies by a tenth or more with where the linker happens to put it.
TSL_OPTIONAL_FLAG([VECTORISE_CFLAGS], [-falign-functions=64 -falign-loops=32])

AC_ARG_ENABLE([assertions], [AS_HELP_STRING([--enable-assertions], [check the invariants that the code relies on])])
AS_IF([test "$enable_assertions" != yes], [AC_SUBST([ASSERT_CPPFLAGS], [-DNDEBUG])])

AC_CHECK_PROG([LEMON], [lemon], [lemon])
AS_IF([test -z "$LEMON"], [TSL_MISSING([the Lemon parser generator], [lemon])])

AC_SEARCH_LIBS([exp], [m])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_CHECK_HEADER([Random123/philox.h], [], [TSL_MISSING([Random123], [librandom123-dev])])
TSL_REQUIRE([SLEEF], [sleef], [libsleef-dev])
TSL_REQUIRE([UTF8PROC], [libutf8proc], [libutf8proc-dev])
TSL_REQUIRE([ZLIB], [zlib], [zlib1g-dev])
TSL_REQUIRE([PCRE2], [libpcre2-8], [libpcre2-dev])
TSL_REQUIRE_LOADED([OPENBLAS], [openblas], [libopenblas-dev], [libopenblas.so.0], [libopenblas0])
TSL_REQUIRE_LOADED([FFTW], [fftw3], [libfftw3-dev], [libfftw3.so.3], [libfftw3-double3])
TSL_REQUIRE_LOADED([FFTWF], [fftw3f], [libfftw3-dev], [libfftw3f.so.3], [libfftw3-single3])
TSL_REQUIRE_LOADED([MINIZIP], [minizip], [libminizip-dev], [libminizip.so.1], [libminizip1])
TSL_REQUIRE_LOADED([LIBPNG], [libpng16], [libpng-dev], [libpng16.so.16], [libpng16-16])
TSL_REQUIRE_LOADED([LIBARCHIVE], [libarchive], [libarchive-dev], [libarchive.so.13], [libarchive13])
TSL_REQUIRE_LOADED([SNAPPY], [snappy], [libsnappy-dev], [libsnappy.so.1], [libsnappy1v5])
TSL_REQUIRE_LOADED([ZSTD], [libzstd], [libzstd-dev], [libzstd.so.1], [libzstd1])
TSL_REQUIRE_LOADED([LZ4], [liblz4], [liblz4-dev], [liblz4.so.1], [liblz4-1])
TSL_REQUIRE_LOADED([BROTLI], [libbrotlidec], [libbrotli-dev], [libbrotlidec.so.1], [libbrotli1])
TSL_REQUIRE_LOADED([EXPAT], [expat], [libexpat1-dev], [libexpat.so.1], [libexpat1])
TSL_REQUIRE_LOADED([CAIRO], [cairo], [libcairo2-dev], [libcairo.so.2], [libcairo2])
TSL_REQUIRE_LOADED([READLINE], [readline], [libreadline-dev], [libreadline.so.8], [libreadline8])

# LLVM is optional, and needs no headers: tsl looks for its shared library when it first has something to compile.
AC_ARG_WITH([llvm-folder], [AS_HELP_STRING([--with-llvm-folder=DIR], [look for LLVM's library in DIR before the system's folders])],
            [], [with_llvm_folder=])
AC_DEFINE_UNQUOTED([LLVM_FOLDER], ["$with_llvm_folder"], [Where to look first for the shared library of LLVM.])

AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [leave out the plug-in for mpirun, even if Open MPI is there])])
have_mpi=no
AS_IF([test "$with_mpi" != no],
      [PKG_CHECK_MODULES([MPI], [ompi-c], [have_mpi=yes],
                         [AS_IF([test "$with_mpi" = yes], [TSL_MISSING([Open MPI], [libopenmpi-dev])],
                                [AC_MSG_NOTICE([running under mpirun needs Open MPI (Debian package: libopenmpi-dev)])])])])
AM_CONDITIONAL([HAVE_MPI], [test "$have_mpi" = yes])

PKG_CHECK_MODULES([CHECK], [check >= 0.15], [have_check=yes],
                  [have_check=no; AC_MSG_WARN([`make check' needs Check (Debian package: check)])])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CONFIG_FILES([Makefile tsl.pc:tensor/api/tsl.pc.in])
AC_OUTPUT
