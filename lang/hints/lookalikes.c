#include "lang/hints/lookalikes.h"

#include <string.h>

// Those that the rules of suggest.c tell from a slip, such as `erfc` and `conv1d`, need not be here.
static const char *const words[] = {
    "amp",     "atanh",   "ber",      "block",     "cancast",  "compile", "compiler",    "conv",     "core",
    "dgamma",  "dst",     "eig",      "erfcinv",   "exp1",     "expm",    "flatiter",    "glu",      "gradient",
    "grid",    "idst",    "igamma",   "ihfft",     "irfftn",   "isnat",   "isqrt",       "isspace",  "jacobi",
    "kvp",     "leastsq", "loads",    "logdet",    "logspace", "mad",     "maxunpool2d", "mood",     "permutations",
    "pgamma",  "power",   "qgamma",   "quantiles", "reindex",  "renorm",  "repmat",      "resample", "reshard",
    "rgamma",  "rnorm",   "rosender", "rrelu",     "scanner",  "selu",    "sem",         "set",      "short",
    "softmin", "sqr",     "stop",     "sumprod",   "svds",     "title",   "tri",         "vars",     "windows",
};

bool is_lookalike(const char *word, size_t length) {
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == length && memcmp(words[i], word, length) == 0)
            return true;
    return false;
}
