# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# bash completion for uprof. `uprof __complete` does the work; see user/cli/completion/complete.h.

_uprof_ask() (
	# uprof expands the variables on the line, so it must see them.
	rest=$COMP_LINE
	while [[ $rest =~ \$\{?([A-Za-z_][A-Za-z0-9_]*)(.*) ]]; do
		export "${BASH_REMATCH[1]}"
		rest=${BASH_REMATCH[2]}
	done
	"${1/#\~\//$HOME/}" __complete "${COMP_LINE:0:COMP_POINT}" "${COMP_LINE:COMP_POINT}" \
		"$COMP_WORDBREAKS"
)

_uprof_arguments() {
	local i
	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]] && declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
			return
		fi
	done
	compopt -o default
}

_uprof_offers() {
	local kind=$1 tab=$'\t'
	shift
	# Type 63 only lists the offers, so they need no quotes.
	if (($# > 1 && ${COMP_TYPE:-0} == 63)); then
		COMPREPLY=("${@#*"$tab"}")
		[[ $kind != pids ]] || COMPREPLY=("${COMPREPLY[@]/"$tab"/ }")
		COMPREPLY=("${COMPREPLY[@]%%"$tab"*}")
	else
		COMPREPLY=("${@%%"$tab"*}")
		[[ ${COMPREPLY[0]:-} != *[=:] ]] || compopt -o nospace
	fi
}

_uprof() {
	local answer
	mapfile -t answer < <(_uprof_ask "$1" 2>/dev/null)
	local typed=${answer[2]:-}
	COMPREPLY=()
	case ${answer[0]:-} in
	words | pids) _uprof_offers "${answer[0]}" "${answer[@]:3}" ;;
	files) compopt -o default ;;
	folders) compopt -o dirnames ;;
	captures)
		compopt -o filenames
		mapfile -t COMPREPLY < <(
			compgen -d -- "$typed"
			compgen -f -X '!*.json' -- "$typed"
		)
		;;
	users) mapfile -t COMPREPLY < <(compgen -u -- "$typed") ;;
	programs)
		compopt -o filenames
		mapfile -t COMPREPLY < <(compgen -c -- "$typed")
		;;
	arguments) _uprof_arguments ;;
	esac
}

complete -F _uprof uprof
