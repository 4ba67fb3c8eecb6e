# shellcheck shell=bash
# Tab completion for rosbench.

_rosbench() {
  local line=${COMP_LINE:0:COMP_POINT} typing=$2 program=${1/#\~/$HOME} candidate words before
  # Not COMP_WORDS, which bash also splits at = and :.
  # shellcheck disable=SC2162 # A backslash is to keep a space in its word.
  read -a words <<<"$line."
  words[-1]=${words[-1]%.}
  before=${words[-1]%"$typing"}
  COMPREPLY=()
  while IFS= read -r candidate; do
    if [[ $candidate == :files ]]; then
      if ((${#COMPREPLY[@]})); then
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$typing")
        compopt -o filenames 2>/dev/null
      else
        compopt -o default 2>/dev/null
      fi
    else
      COMPREPLY+=("${candidate#"$before"}")
      [[ $candidate != *= ]] || compopt -o nospace 2>/dev/null
    fi
  done < <("$program" _complete -- "${words[@]:1}" 2>/dev/null </dev/null)
}

complete -F _rosbench rosbench bench
