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
