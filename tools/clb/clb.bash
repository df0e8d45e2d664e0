# Bash completion for clb. Commands and options come from its --help, so they are never stale.
# shellcheck shell=bash

_clb_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$current")
}

_clb_offer_arrays() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -d -- "$current"; compgen -f -- "$current" |
        grep -iE '\.(np[yz]|safetensors)$')
}

_clb() {
    local clb=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]}
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()

    # Bash makes three words of NAME=VALUE and of --option=VALUE.
    if [[ $current == = ]]; then
        previous+='=' current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}=
    fi

    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _clb_offer "--help --version $("$clb" --help |
            sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
    elif [[ $current == -* ]]; then
        _clb_offer "$("$clb" "$command" --help 2>/dev/null |
            sed -n 's/^  ... \(--[a-z-]*\).*/\1/p')"
    elif [[ ${previous%=} == --device || $command == select ]]; then
        _clb_offer "auto gpu cpu ref amd intel nvidia pocl"
    elif [[ ${previous%=} == --target ]]; then
        _clb_offer "nvidia amd-rdna3 amd-rdna4 amd-cdna intel-arc intel-xe2 portable"
    elif [[ $previous == --strict= ]]; then
        _clb_offer all
    elif [[ $command == cache ]]; then
        _clb_offer "info clear"
    elif [[ ${previous%=} == --stats || ${previous%=} == --file || $previous == -f ||
        $command == report ]]; then
        compopt -o default 2>/dev/null
    elif [[ $previous == -o || $previous == --output || $previous == [!-]*= ||
        $previous == --output= || $previous == run ]]; then
        _clb_offer_arrays
    fi
}

complete -F _clb clb
