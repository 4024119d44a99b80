"""The shell reader against Bash itself, on the snippets in this file. `show` prints its arguments."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell.command import Caller
from rl_sampling.read.shell.interpreter import follow

ENVIRONMENT = {"HOME": "/home/me", "GIVEN": "a b"}
SHOW = r"""show() { for each in "$@"; do printf '%s\0' "$each"; done; printf '\1'; }; export -f show"""
#: `probe 1` and `probe 2` succeed or fail as the test chooses. The reader cannot know which.
PROBE = r"""probe() { [[ $PROBES == *$1* ]]; }"""
needs_bash = pytest.mark.skipif(not shutil.which("bash"), reason="Bash is the reference")

DECIDED = {
    "quotes": r"""a='x  y'; show $a "$a" '$a' "" '' $none "$none" "\$a \" \\ \q" a\ b \$a "  " "$a $a" $'p\nq'""",
    "adjacent names": 'a=1 b=2; c=$a/$b/x; d=$a:$b/y; show $c $d k=$a/$b.x $a$b ${a}_$b $a-$b "$a"b x=$ 5$',
    "continuations": 'a=1; show x \\\n  y=$a\\\n  z\\\nw "p \\\n${a} \\\n$a" `# why` \\\n  q',
    "a comment ends the command": "show a \\\n  # b \\\n  c=1\nshow d",
    "a space after the backslash": "show a \\ \nshow b",
    "a blank line ends the command": "show a \\\n\nshow b\n\\\nshow c \\\n",
    "an assignment over two lines": "a=1; b=[x/$a,\\\ny/$a]; show $b",
    "defaults": 'e=; s=v; show ${n:-d} ${e:-d} ${s:-d} ${n-d} "${e-d}" ${n:-${m:-$s}} ${n:--1} ${n:-1e-6} "${n:-}"',
    "defaults with blanks": """show ${n:-a b} "${n:-a b}" ${n:-"a b"} "${n:-"a b"}" ${n:-'a'} "${n:-'a'}" """,
    "defaults with brackets": """a=${n:-["/a"]}; b=${n:-['x','y']}; c=${n:-[1,2]}; show "$a" "$b" "$c" """,
    "alternatives": 'e=; s=v; show ${s:+k=$s} ${e:+k} ${e+k} ${n+k} ${s:+--k "$s x"} ${s:+--k $s}',
    "assigning defaults": ': "${a:=1}" ${b=2}; : ${a:=3}; show $a $b ${a:?}',
    "the environment": 'show $GIVEN "${GIVEN:-d}" ~/x; p=~/y; show $p ${n:-~/z} "~/w"; unset GIVEN; show ${GIVEN:-d}',
    "edits": "p=a/b/C.sh; show ${p##*/} ${p#*/} ${p%.sh} ${p%%/*} ${p//\\//_} ${p/b/x} ${p,,} ${p^^} ${p:2:3} ${#p}",
    "arrays": 'A=(a "b c" # x\n d); A+=(e); E=(); show "${A[@]}" ${A[@]} "${A[*]}" $A "${E[@]}" ${#A[@]} "x${A[@]}y"',
    "elements": 'A=(a b c); i=1; show ${A[0]} ${A[$i]} ${A[i]} ${A[-1]} ${A[7]} "${A[@]:1}"; B=("${A[@]}" d); show $B',
    "arrays that may be empty": 'A=(a "b c"); E=(); show ${A[@]+"${A[@]}"} ${E[@]+"${E[@]}"} "${A[@]+"${A[@]}"}"',
    "strings of arguments": 'S="a=1 \\\n b=2"; S+=" c=3"; S="$S\n d=4"; show $S; IFS=,; L=a,b; show $L',
    "arithmetic": "a=7; b=$((a * (2 + $a) / 4 % 9)); show $b $((1024 * 2)) $(( ${a} - 9 )) $((none + 1)) $((a > 3))",
    "arguments": 'set -- a "b c" d; show $# "$1" $2 "$@" "$*" "${@:2}" ${4:-x}; shift; show "$@"; shift 2; show "$@"',
    "tests": 'a=x; [ "$a" = x ] && show 1; [ $a != x ] || show 2; [ -z "$n" -a -n "$a" ] && show 3',
    "empty words": "[ -n $none ] && show 1; [ $none = x ] || show 2; [ -z $none ] && show 3; [ $n ] || show 4",
    "double brackets": 'a=ab; [[ $a == a* && ! -z $a ]] && show 1; [[ $a == "a*" || ( $a != ab ) ]] || show 2',
    "negation": 'a=b; [ ! "$a" = b ] || show 1; ! [ $a = c ] && show 2',
    "numbers": "n=8; [ $n -gt 4 ] && show 1; [[ $n -le 4 ]] || show 2; (( n == 8 )) && show 3",
    "matching": 'm=Qwen8B; [[ $m =~ ^(Qwen|x) ]] && show 1; [[ $m == *"8B"* ]] && show 2; [[ $m =~ "x" ]] || show 3',
    "matching quoted text": 'm=Qwen8B; [[ $m =~ "8B" ]] && show 1; [[ 8B =~ "$m" ]] || show 2',
    "a variable for one command": "a=1 true; a=2; bash -c 'show $a'; export b=1; b=2 true; bash -c 'show $b'",
    "if": "a=2; if [ $a = 1 ]; then show 1; elif [ $a = 2 ]; then show 2; else show 3; fi; if false; then show 4; fi",
    "true and false": "on=true; if $on; then show 1; fi; if ! $on; then show 2; fi",
    "case": 'for a in x y.z 1 ""; do case "$a" in w|x) show 1;; *.z) show 2;; "") show 3;; *) show 4;; esac; done',
    "case with quotes": 'for a in x8By 7B T; do case $a in *"8B"*|"*") show 1;; [Tt]) show 2;; (*) show 3;; esac; done',
    "loops": 'for a in 1 "2 3"; do for b in x y z; do [ $b = y ] && continue; show "$a" $b; done; done; show $a',
    "break": "for a in 1 2 3; do if [ $a = 2 ]; then break; fi; done; show $a; for i in {1..3}; do show $i; done",
    "counting": "i=0; while [ $i -lt 3 ]; do i=$((i+1)); show $i; done; until [ $i = 5 ]; do i=$((i+1)); done; show $i",
    "an option parser": "set -- --p 0.9 --t=2 k; while [[ $# -gt 0 ]]; do case $1 in --p) p=$2; shift 2;; "
    '--t=*) t="${1#*=}"; shift;; *) break;; esac; done; show $p $t "$@"',
    "getopts without options": "p=1; while getopts p: o; do p=$OPTARG; done; shift $((OPTIND - 1)); show $p",
    "functions": 'a=1; f() { local a=$1; shift; c=$a; show $a "$@"; }; f 2 3; show $a $c; function g { f "$@"; }; g 4',
    "return": "f() { a=1; [ $1 = x ] && return; a=2; }; f x; show $a; f y; show $a",
    "locals in order": 'a=1; f() { local a=2; local b=$a; show $b; }; f; export c=3 d=$c; show "$d"',
    "subshells": "a=1; (a=2; show $a); a=3 | true; { show $a; a=4; }; a=5 true; a=6 show $a; show $a; a=7 & show $a",
    "redirections": "show a 2>/dev/null b 2>&1 c | cat; true && show d </dev/null e",
    "exit": "show a; (exit 0; show b); show c; exit 0; show d",
    "eval": """a=1; c="show k=$a 'x y' \\$a"; eval $c; eval "$c" z; eval "b=2"; $c; show $b""",
    "a child shell": """a=1; export b=2; c=3 bash -c 'show $a $b $c $1' _ x; env d=4 bash -c "show \\$d $a"; show $c""",
    "set -a": "set -a; a=1; set +a; b=2; bash -c 'show $a $b'",
    "here-documents": 'a=1; c=$(cat <<EOF\nshow $a \\\n ${a} \\$a\nEOF\n); eval "$c"; bash <<\'E\'\nshow "$a" b\nE',
    "read from a here-document": "a=1; read -r -d '' C <<EOF\nshow $a\nEOF\n$C",
    "paths": 'd=$(cd -- "$(dirname "${BASH_SOURCE[0]}")/.." &>/dev/null && pwd); cd "$d"; show "$d" $(basename $0 .sh)',
    "text that is not ASCII": '# température\na="é$HOME"; show "$a ü ${a}" ${n:-ö} \'ß\'',
}
UNDECIDED = [
    "k=1; if probe 1; then k=2; fi; show a=1 k=$k",
    'A=(a=1); probe 1 && A+=(k=1); probe 2 || A+=(k=2 j=2); show "${A[@]}" b=2',
    'S="a=1"; probe 1 && S="$S k=1"; probe 2 && S+=" j=1"; show $S',
    "if probe 1; then A=(a=1 k=1 k=2); else A=(a=1 k=2 k=1); fi; show ${A[@]}",
    "if probe 1; then e=x; fi; show a=1 ${e:+k=1} j=${e:-2}",
    "k=1; f() { probe 1 && return; k=2; }; f; show a=1 k=$k",
    "for i in 1 2; do k=$i; probe $i && break; done; show a=1 k=$k",
    "k=0; for i in 1 2; do probe $i || continue; k=$i; done; show a=1 k=$k",
    "k=0; while [ $k -lt 3 ] && probe 1; do k=$((k + 1)); done; show a=1 k=$k",
    "k=0; for ((i = 0; i < 2; i++)); do k=$i; done; ((j++)); let m=1; show a=1 k=$k j=$j m=$m",
    "case $(probe 1 && echo x) in x) k=1;; y) exit 1;; *) k=2;; esac; show a=1 k=$k",
    "if probe 1; then a=1; else exit 0; fi; show a=$a",
    "if probe 1; then a=1; else a=1; fi; read k <<< 2; printf -v j 3; show a=$a k=$k j=$j",
    "if probe 1; then f() { k=1; }; else f() { k=2; }; fi; f; show a=1 k=$k",
    "k=0; if probe 1; then f() { k=1; }; fi; f 2>/dev/null; show a=1 k=$k",
    "A=(1 2); probe 1 && A=(3); A[1]=4; declare -A M=([x]=5); show a=1 k=${A[0]} j=${M[x]}",
    "probe 1 && export k=1; bash -c 'show a=1 k=$k'",
    "k=1; probe 1 && export k; bash -c 'show a=1 k=$k'",
    "set -- k=1 j=1; probe 1 && shift; show a=1 $1",
    'k=1; v=k; eval "$v=\\$(echo 2)"; show a=1 k=$k j=${!v}',
    "show a=1 k={1,2}",
]


def commands(path):
    found = []
    follow(path, [], ENVIRONMENT, Caller(found.append, programs=["show", "probe"]))
    return [command for command in found if command.words and command.words[0].text == "show"]


def shown(path):
    return [command.words[1:] for command in commands(path)]


def by_bash(path, probes=""):
    variables = ENVIRONMENT | {"PATH": os.environ["PATH"], "PROBES": probes, "LC_ALL": "C.UTF-8"}
    code = f'{SHOW}; {PROBE}; source "$0"'
    run = subprocess.run(["bash", "-c", code, path.absolute()], env=variables, capture_output=True, text=True, input="")
    return [call.split("\0")[:-1] for call in run.stdout.split("\1")[:-1]]


@needs_bash
@pytest.mark.parametrize("snippet", DECIDED.values(), ids=DECIDED)
def test_arguments_are_those_that_bash_passes(snippet, write):
    path = Path(write("sub/run.sh", snippet))
    expected = by_bash(path)
    assert expected
    assert not any(command.doubt for command in commands(path))
    assert [[word.gap or word.text for word in call] for call in shown(path)] == expected


@needs_bash
@pytest.mark.parametrize("snippet", UNDECIDED)
def test_what_is_called_known_holds_however_the_branches_go(snippet, write):
    path = Path(write("run.sh", snippet))
    (words,) = shown(path)
    read = {word.text.partition("=")[0]: None if word.gap else word.text for word in words}
    assert read["a"] == "a=1"
    for call in itertools.chain(*(by_bash(path, probes) for probes in ("", "1", "2", "12"))):
        passed = {word.partition("=")[0]: word for word in call}
        assert passed.keys() <= read.keys() or "\0" in read
        assert all(passed.get(key) == text for key, text in read.items() if text)


def test_each_word_has_the_line_where_it_was_written(write):
    text = 'A=(\n a=1\n)\nS="b=1 \\\n c=1"\nv=1\nshow \\\n ${A[@]} $S \\\n d=$v $GIVEN'
    (words,) = shown(Path(write("run.sh", text)))
    assert [word.place.line for word in words] == [2, 4, 5, 9, 9, 9]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a=xx\n" + "a=$a$a\n" * 40, "limit of 200,000 steps"),
        ("A=(x)\n" + 'A+=("${A[@]}")\n' * 40, "limit of 200,000 steps"),
        ("for a in {1..99}; do " * 9 + ":" + "; done" * 9, "limit of 200,000 steps"),
        ("f() { f; }; f", "calls itself without end"),
        ("source run.sh", "calls itself without end"),
        ("( " * 2000 + "a" + " )" * 2000, "nested too deeply"),
        ("#" * (1 << 20) + "\n", "larger than the limit"),
        ("a=1\nif true; then\n  show a\n", "run.sh:2: cannot be parsed as Bash"),
        ('a=1\nshow "a\n', "run.sh:2: cannot be parsed as Bash"),
        ("show a".encode("utf-16"), "not UTF-8 text"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals(text, cause, write):
    with pytest.raises(Unreadable, match=cause):
        shown(Path(write("run.sh", text)))
