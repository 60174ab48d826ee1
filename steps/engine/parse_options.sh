# shellcheck shell=bash
# Kaldi-style options for shell scripts, only for the names listed and with values kept as typed:
#
#   . steps/engine/parse_options.sh
#   stage=0 skip_overlap=false
#   parse_options "stage skip_overlap" "$@"
#
# `--skip-overlap true` and `--skip_overlap true` both set skip_overlap, and a later repeat wins.
# `--config FILE` sources assignments, which the command line overrides. `--help` prints the
# script's opening comment. Words that are not options are left in the array `rest`.

die() {
  echo "${0##*/}: error: $*" >&2
  exit 1
}

# Like `.`, but for a file that may have been saved on Windows.
_source() {
  local _text
  _text=$(<"$1")
  _text=${_text#$'\357\273\277'}
  eval "${_text//$'\r'/}"
}

# Like parse_options, but unknown options and their values also go to `rest`, to be passed on.
parse_known_options() {
  local _names=" ${1//$'\n'/ } " _booleans=' ' _word _name _previous=
  shift
  for _name in $_names; do
    case ${!_name:-} in true | false) _booleans="$_booleans$_name " ;; esac
  done
  for _word in "$@"; do
    if [ "$_previous" = --config ]; then
      [ -f "$_word" ] || die "--config: there is no file $_word"
      _source "$_word"
    fi
    _previous=$_word
  done

  rest=()
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help)
        sed -n -e '1d' -e '/^#/!q' -e 's/^# \{0,1\}//p' "$0"
        exit 0
        ;;
      --*=*) die "write '${1%%=*} ${1#*=}', with a space in place of '='" ;;
      --config)
        [ $# -ge 2 ] || die "$1 needs a value"
        [ "${_strict:-}" ] || rest+=("$1" "$2")
        shift
        ;;
      --*)
        _name=${1#--}
        _name=${_name//-/_}
        if [[ $_name != *" "* && $_names == *" $_name "* ]]; then
          [ $# -ge 2 ] || die "$1 needs a value"
          if [[ $_booleans == *" $_name "* && $2 != true && $2 != false ]]; then
            die "$1 takes true or false, not '$2'"
          fi
          printf -v "$_name" %s "$2"
          [ -n "$2" ] || read -r "${_name?}" <<<"" # bash 3.2's printf cannot assign ''
        else
          [ -z "${_strict:-}" ] || die "unknown option $1 (see --help)"
          rest+=("${@:1:2}")
        fi
        shift
        ;;
      *) rest+=("$1") ;;
    esac
    [ $# -eq 0 ] || shift
  done
}

parse_options() {
  local _strict=true
  parse_known_options "$@"
}

# require VARIABLE MEANING REGEX: refuse an option whose whole value does not match.
require() {
  local _pattern="^($3)\$"
  [[ ${!1} =~ $_pattern ]] || die "--${1//_/-} takes $2, not '${!1}'"
}
