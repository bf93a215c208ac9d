# shellcheck shell=bash
# This works without the bash-completion package. With it, the recorded program gets its own completions too.
_kerntime() {
    local word=$2 command=${COMP_WORDS[1]} i
    local options='' takes_program='' takes_files='' choices='' is_file='' option='' dashes=''
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help && $COMP_CWORD == 2 ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(_kerntime_commands)" -- "$word")
        return
    fi
    _kerntime_describe "$command"

    for ((i = 2; i < COMP_CWORD; i++)); do
        case $dashes$option:${COMP_WORDS[i]} in
        -*:=) ;; # bash splits --name=VALUE in three
        :--) dashes=yes ;;
        :-*) _kerntime_value "$command" "${COMP_WORDS[i]}" && option=${COMP_WORDS[i]} ;;
        -*) option= ;;
        *) [[ $takes_program && ($dashes || ! $takes_files) ]] && break ;;
        esac
    done

    if [[ $option ]]; then
        _kerntime_value "$command" "$option"
        [[ $is_file ]] && compopt -o default
        mapfile -t COMPREPLY < <(compgen -W "$choices" -- "${word#=}")
    elif [[ $word == -* && ! $dashes ]] && ((i == COMP_CWORD)); then
        mapfile -t COMPREPLY < <(compgen -W "$options --help" -- "$word")
    elif [[ ! $takes_program || ($takes_files && ! $dashes) ]]; then
        [[ $takes_files ]] && compopt -o default
    elif declare -F _command_offset > /dev/null; then
        # shellcheck disable=SC2034 # _init_completion sets them for _command_offset
        local cur prev words cword
        _init_completion && _command_offset "$i"
    else
        compopt -o default
        ((i < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
    return 0
}

complete -F _kerntime kerntime
