# TSL_MISSING(WHAT, DEBIAN-PACKAGE)
AC_DEFUN([TSL_MISSING], [AC_MSG_ERROR([$1 was not found. On Debian or Ubuntu: apt-get install $2])])

# TSL_REQUIRE(PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
AC_DEFUN([TSL_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [], [TSL_MISSING([$2], [$3])])])

# TSL_OPTIONAL_FLAG(VARIABLE, FLAG) appends FLAG to the output variable if the compiler takes it.
AC_DEFUN([TSL_OPTIONAL_FLAG], [
    AC_MSG_CHECKING([whether $CC accepts $2])
    tsl_saved_cflags=$CFLAGS
    CFLAGS="$CFLAGS -Werror $2"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [$1="[$]$1 $2"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    CFLAGS=$tsl_saved_cflags
    AC_SUBST([$1])])

# TSL_REQUIRE_LOADED(PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE, FILE, DEBIAN-PACKAGE-OF-FILE) is TSL_REQUIRE for a library
# that is loaded on first use. It defines what TS_SHARED_OBJECT(PREFIX) needs. The folder is the one in which the linker
# would have found the file, or empty if that is one of the system's own.
AC_DEFUN([TSL_REQUIRE_LOADED], [
    TSL_REQUIRE([$1], [$2], [$3])
    tsl_folder=
    for tsl_flag in $LDFLAGS [$]$1_LIBS; do
        AS_CASE([$tsl_flag], [-L/*], [AS_IF([test -f "${tsl_flag@%:@-L}/$4"], [tsl_folder=${tsl_flag@%:@-L}; break])])
    done
    AC_DEFINE([$1_FILE], ["$4"], [The shared library of $2.])
    AC_DEFINE_UNQUOTED([$1_FOLDER], ["$tsl_folder"], [Where the shared library of $2 was found.])
    AC_DEFINE([$1_PACKAGE], ["$5"], [The Debian package of the shared library of $2.])])
