# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Bash completion for all three programs. Commands, options and choices come from the program's own --help.

# _kstrobe_choices OPTION reads help, and prints a, b and c of a line such as "  -f, --format=a|b|c".
_kstrobe_choices() {
	awk -v option="$1" '/^  -/ {
		split($1 ~ /,$/ ? $2 : $1, long, "=")
		if (($1 == option "," || long[1] == option) && gsub(/\|/, " ", long[2]))
			print long[2]
	}'
}

_kstrobe() {
	local program=$1 word=$2 previous=$3 words
	local -a help=("${program/#\~\//$HOME/}")

	COMPREPLY=()
	# What follows -- is the profiled command.
	[[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]] || return 0
	# Bash makes three words of --format=json.
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $word != = ]] || word=
	if [[ ${program##*/} == kstrobe ]] && ((COMP_CWORD > 1)); then
		help+=("${COMP_WORDS[1]}")
	fi
	help+=(--help)

	if [[ ${program##*/} == kstrobe ]] && ((COMP_CWORD == 1)); then
		words="$("${help[@]}" 2>/dev/null | awk '/^  [a-z]/ { print $1 }') --help --version"
	elif [[ $word == -* ]]; then
		words=$("${help[@]}" 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p')
	else
		words=$("${help[@]}" 2>/dev/null | _kstrobe_choices "$previous")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

# Where there is nothing to offer, bash offers files.
complete -o default -F _kstrobe kstrobe kstrobed kstrobe-collector
