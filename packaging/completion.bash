# shellcheck shell=bash
# Completes commands and flags from the program's own --help, so that it is never out of date.
_pciemon() {
  local word current=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[0]}") help choices
  help=$("${command[@]}" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word = [a-z]* && $help = *$'\n'"  $word "* ]] || break
    command+=("$word")
    help=$("${command[@]}" --help 2>/dev/null)
  done
  if [[ $current = -* ]]; then
    choices=$(grep -oE '^  (-[a-z],)?--[a-z.-]+' <<<"$help" | sed 's/.*\(--\)/\1/')
  else
    choices=$(sed -n '/^Subcommands:/,$s/^  \([a-z]\+\) .*/\1/p' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _pciemon pciemon
