# shellcheck shell=bash
# Completion for collsim, collsim-run and collsim-plot. The programs list their own options.

_collsim() {
  local word=${COMP_WORDS[COMP_CWORD]} line
  COMPREPLY=()
  [[ $word != [:=] ]] || word=
  while IFS= read -r line; do
    if [[ $line == '<files>' ]]; then
      compopt -o filenames 2>/dev/null
      mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
    else
      [[ $line != *= ]] || compopt -o nospace 2>/dev/null
      COMPREPLY+=("$line")
    fi
  done < <("${1/#\~\//$HOME/}" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}

_collsim_plot() {
  COMPREPLY=()
  [[ $2 == -* ]] || return 0
  mapfile -t COMPREPLY < <(compgen -W "$("${1/#\~\//$HOME/}" --help | grep -oE -- '--[a-z-]+' | sort -u)" -- "$2")
}

complete -F _collsim collsim collsim-run
complete -o default -F _collsim_plot collsim-plot
