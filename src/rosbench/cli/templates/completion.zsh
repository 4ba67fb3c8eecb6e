# Tab completion for rosbench.

_rosbench() {
  local program=${words[1]/#\~/$HOME}
  local -a found
  found=(${(f)"$(${(Q)program} _complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null </dev/null)"})
  compadd -S '' -- ${(M)found:#*=}
  compadd -- ${${found:#*=}:#:files}
  if (( ${found[(Ie):files]} )); then
    compset -P '--*='
    _files
  fi
  (( compstate[nmatches] ))
}

(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _rosbench rosbench bench
