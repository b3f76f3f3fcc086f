# shellcheck shell=bash
# Completion for snug. Verbs and options come from its own help, so they are never out of date.

_snug() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} verb='' choices='' each
	local verbs
	verbs=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $each == -- ]] && return
		[[ -z $verb && $'\n'$verbs$'\n' == *$'\n'"$each"$'\n'* ]] && verb=$each
	done

	case $before in
	--engine) choices='oci docker podman' ;;
	--runtime) choices='runc crun' ;;
	--to) choices='oci kubernetes bpf' ;;
	--arch) choices='x86_64 aarch64 i386 x32 arm' ;;
	--format) choices="text json $("$1" ${verb:+"$verb"} --help | sed -n 's/^More formats: //p')" ;;
	-C | --directory) ;;
	*)
		if [[ $word == -* ]]; then
			choices=$("$1" ${verb:+"$verb"} --help | sed -n 's/^  ... \(--[a-z-]*\) .*/\1/p')
		elif [[ -z $verb ]]; then
			choices=$verbs
		fi
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _snug snug
