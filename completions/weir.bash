# shellcheck shell=bash
# Completes `weir` in bash, with the bash-completion package. The command itself says what fits.

_weir() {
  # shellcheck disable=SC2034  # _init_completion sets them all.
  local cur prev words cword line
  _init_completion -n =: || return
  local program=${words[0]/#\~\//$HOME/} typed=("${words[@]:1:cword-1}")
  if [[ $cur == --*=* ]]; then
    typed+=("${cur%%=*}")
    cur=${cur#*=}
  fi
  while IFS= read -r line; do
    case $line in
      :files) _filedir ;;
      :folders) _filedir -d ;;
      :hosts) _known_hosts_real -- "$cur" ;;
      :programs) mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -c -- "$cur") ;;
      *) COMPREPLY+=("${line%%$'\t'*}") ;;
    esac
  done < <("$program" --complete "${typed[@]}" "$cur" 2>/dev/null)
}

complete -F _weir weir
