# One non-recursive makefile. Each folder adds its own files in its local.am.

AM_CPPFLAGS = -D_GNU_SOURCE $(ASSERT_CPPFLAGS) -I$(top_srcdir) $(LIBRARY_CFLAGS)
LIBRARY_CFLAGS = $(SLEEF_CFLAGS) $(UTF8PROC_CFLAGS) $(ZLIB_CFLAGS) $(LIBPNG_CFLAGS) $(PCRE2_CFLAGS) $(READLINE_CFLAGS) \
	$(OPENBLAS_CFLAGS) $(FFTW_CFLAGS) $(FFTWF_CFLAGS) $(MINIZIP_CFLAGS) $(LIBARCHIVE_CFLAGS) $(SNAPPY_CFLAGS) \
	$(ZSTD_CFLAGS) $(LZ4_CFLAGS) $(BROTLI_CFLAGS) $(EXPAT_CFLAGS) $(CAIRO_CFLAGS) $(CHECK_CFLAGS)
# Contraction is off so that a multiply-add is fused only where the source says so.
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-ffp-contract=off -fno-math-errno $(TUNING_CFLAGS) $(WERROR)
ARFLAGS = cr

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = docs
TESTS =

# libtsl is tensor/. libfront is the rest of the interpreter but for main, so that tests can link it.
lib_LIBRARIES = libtsl.a
libtsl_a_SOURCES =
noinst_LIBRARIES += libfront.a
libfront_a_SOURCES =
nodist_libfront_a_SOURCES =

# The libraries that configure.ac names in TSL_REQUIRE_LOADED are not linked: they are loaded on first need.
TENSOR_LIBS = $(SLEEF_LIBS) $(UTF8PROC_LIBS) $(ZLIB_LIBS)
ALL_LIBS = libfront.a libtsl.a $(TENSOR_LIBS) $(PCRE2_LIBS)

include tensor/core/local.am
include tensor/backend/local.am
include tensor/graph/local.am
include tensor/compile/local.am
include tensor/ops/local.am
include tensor/transforms/local.am
include tensor/control/local.am
include tensor/tables/local.am
include tensor/formats/local.am
include tensor/api/local.am
include lang/local.am
include interpreter/local.am
include stdlib/local.am
include stdlib/mpi/local.am
include interpreter/cli/local.am
include share/local.am
include scripts/local.am
include tests/local.am
