# Sourced text, for bash and for POSIX sh. @TICKET@ parts the sections of a report, and @KEEP@ stores one.
# Each builtin is called through \command, so that no alias or function stands in for it.

__planlint_section() {
    \command printf '\n%s %s\n' @TICKET@ "$1"
}

# Prints the shell's state. It runs in a subshell, so it may change what it has printed.
__planlint_report() {
    \command set +aeuvx
    \command unset __planlint_before
    __planlint_section "flags $__planlint_flags"
    __planlint_section options
    \command set +o
    __planlint_section aliases
    \command alias
    if \command test -n "${BASH_VERSION-}"; then
        __planlint_section declarations
        \command declare -p
        __planlint_section shopt
        \command shopt -p
        __planlint_section traps
        \command printf '%s\n' "$__planlint_traps"
        __planlint_section "callers ${FUNCNAME[*]}"
        __planlint_section stack
        \command dirs -l -p
        __planlint_section "seconds $SECONDS"
        __planlint_section jobs
        \command jobs -p
        \command declare -F | while IFS=' ' \command read -r _ __planlint_flag __planlint_name; do
            __planlint_section "function $__planlint_flag $__planlint_name"
            \command declare -f -- "$__planlint_name"
        done
    else
        __planlint_section assignments
        \command set
        __planlint_section "attribute x"
        \command export -p
        __planlint_section "attribute r"
        \command readonly -p
    fi
    for __planlint_flag in c d e f i l m n q r s t u v; do
        __planlint_section "limit $__planlint_flag"
        \command ulimit -S "-$__planlint_flag"
        \command ulimit -H "-$__planlint_flag"
    done
    for __planlint_name do
        __planlint_section argument
        \command printf %s "$__planlint_name"
    done
    __planlint_section umask
    \command umask
    __planlint_section directory
    \command pwd -L
    __planlint_section "job ${!-}"
    __planlint_section end
}

__planlint_keep() {
    case ${__planlint_before-} in
    ?*)
        {
            \command printf %s "$__planlint_before"
            __planlint_report "$@"
        } 2>/dev/null | @KEEP@ "$__planlint_status" || \command :
        \command unset __planlint_before
        ;;
    esac
}
