"""Random Bash scripts, in which constructs that the reader follows are mixed with some that it cannot.

A script calls only the stubs below and a few of the system's own utilities, and writes only to its own folder.
`@x` in a template stands for a draw from the table `x`.
"""

import re

#: `show` logs its arguments. The others do what `$WORLD` says, which the reader cannot know.
STUBS = {
    "show": r"""printf '%s\0' "$@" $'\1' >> "${0%/*}/log" """,
    "probe": '[[ $(<"${0%/*}/world") == *$1* ]]',
    "word": 'echo "w$(<"${0%/*}/world")"',
    "many": 'echo "k=9 j=$(<"${0%/*}/world")"',
    "code": 'echo "a=8; B=(k=8)"',
    "wrap": 'b=7 "$@"',
    "tweak": "echo 'show 0 k=6' >> \"$1\"",
}
FILES = {
    "child.sh": '#!/bin/bash\nshow 0 k=${a:-1} j=${b-2} "$@"\n',
    "set.env": "b=5\nB+=(j=5)\n",
}
#: This one is there only when Bash runs.
LATE_FILES = {"late.env": "c=4\nexport a=4\nhidden() { b=4; }\n"}

TABLES = {
    "v": ["a", "b", "c"],
    "A": ["A", "B"],
    "n": ["0", "1", "2", "3"],
    "k": ["k", "j"],
    "f": ["f", "g"],
    "t": ["1", "2", "0.9", "x", "xy", "a.b", "p/q", "3,4"],
    "w": [
        *["@t"] * 6,
        *["$@v", "${@v}", '"$@v"'] * 2,
        *("''", '"@t $@v"', "'$@v'", "@t$@v", "${@v}_@t", r"\$@t", "$'@t'", "$@n", "$#", '"$*"'),
        *("${@v:-@w}", "${@v-@t}", "${@v:+@w}", "${@v+@t}", '"${@v:=@t}"', '"${@v:-"@t"}"', "${#@v}"),
        *("${@v#?}", "${@v%.*}", "${@v##*/}", "${@v/x/z}", "${@v//[.,]/_}", "${@v/#/@t}", "${@v^^}", "${@v:1}"),
        *("${@v: -1}", "${@v:0:@n}", "${@v@Q}", "${!r}", '"${@A[@n]}"', '"$@A"', "${#@A[@]}", '"${@A[*]}"'),
        *('"${M[@k]}"', '"${@A[-1]:-@t}"', "$((@e))", "$(word)", "`word`", "$(echo @w)", "$(printf %s @w)"),
        *('"$(probe @n && echo @t || echo @t)"', "$(echo @t | tr 1 2)", "$(echo @t | sed s/x/y/)", "$(out @t)"),
        *("$(basename p/@t)", '"$(cat <<< @t)"', "$?"),
    ],
    "e": [
        "@n",
        "i",
        "i + @n",
        "i++",
        "++i",
        "i += 2",
        "@n * (i - @n)",
        "-7 / 2",
        "i > 1 ? @n : 5",
        "-7 % 3",
        "2 ** @n",
    ],
    "g": [
        *["@k=@w"] * 8,
        *('"${@A[@]}"', "${@A[@]}", '"$@"', "$S", "$(many)", "@k={@t,@t}", "@k=0.{8..9}", '"${@A[@]:1}"'),
        *('${@v:+@k="$@v"}', '${@A[@]+"${@A[@]}"}', '"${@A[@]/#/x}"', "@k=[@t]", "@k=*", "set.*", '"${@:2}"'),
    ],
    "c": [
        *["probe @n"] * 3,
        *('[ "$@v" = @t ]', "[ $@v = @t ]", '[ -z "$@v" ]', "[ -n $@v ]", "[[ $@v == x* ]]", "[[ $@v != @w ]]"),
        *("[[ -n $@v && ( $@v < 2 || -v @v ) ]]", "[[ $@v =~ ^[0-9]+$ ]]", "((@e))", "[ $# -gt @n ]", "true", "false"),
        *("! @c", "@c && @c", "@c || @c", 'test "$@v" != @t -a -z "$@v"', "[ -f set.env ]", "is @t", "(exit @n)"),
    ],
    "s": [
        *["@v=@w"] * 8,
        *["show 0 @g @g"] * 8,
        *("@v+=@w", "export @v=@w", "export @v", "export -n @v", "unset @v", "@v=@w @v=@w", "declare @v=@w"),
        *("@A=(@g @g)", "@A+=(@g)", "@A=()", "@A[@n]=@k=@t", 'S="$S @k=@t"', "S=@k=@t", "M[@k]=@w", "r=@v"),
        *("set -- @g @g", "shift", "((@e))", "let 'i = @e'", "@f @g", "@v=@t @f", "put @v @t", "add @A @k=@t"),
        *("read @v <<< @w", 'IFS=, read -r @v @v <<< "@t,@t"', "printf -v @v %s @w", "mapfile -t @A <<< @k=@t"),
        *("source set.env", "bash child.sh @g", "@v=@w ./child.sh", "env -u @v bash child.sh", "set -a", "set +a"),
        *("env -i @v=@t PATH=$PATH bash child.sh", "nohup ./child.sh @g </dev/null", "timeout 9 env @v=@w ./child.sh"),
        *("time show 0 @g", "command show 0 @g", "echo @k=@t @k=@t | xargs -n1 show 0", "cat child.sh | bash"),
        *("echo @t | xargs -I{} show 0 @k={}", "bash -c 'show 0 @k=$@v \"$@\"' _ @g", 'eval "@v=@t"'),
        *('eval "show 0 $S"', "eval show 0 '@k=$@v'", "show 0 @g 2>&1 | cat | cat", "show 0 >/dev/null @g"),
        *("sed -i s/:-1/:-3/ child.sh", "echo 'a=@t' > set.env", "echo c=@t >> set.env", "source <(echo @v=@t)"),
        *("{ bash <<E\nshow 0 @k=$@v @k=\\$@v\nE\n}", "{ cat > job.sh <<'E'\nshow 0 @k=$@v\nE\nbash job.sh; }"),
        *["@u"] * 3,
    ],
    # What the reader cannot know.
    "u": [
        *("source late.env", 'eval "$(code)"', "export $(many)", "hidden", "declare -l @v", "declare -i @v"),
        *("readonly @v", "trap '@v=7' ERR", "trap 'show 0 @k=$@v' EXIT", "shopt -s nullglob", "shopt -s lastpipe"),
        *("shopt -s nocasematch", "set -f", "IFS=,", "unset IFS", "wrap bash child.sh", "tweak child.sh"),
        *("word | read @v", "read @v < set.env", "many | xargs show 0", "unset '@A[0]'", "declare -n q=@v; q=@t"),
        *("@A=([1]=@k=@t)", "bash late.env", "getopts x: @v -x @t", "exec 2>/dev/null", "@A=($(many))"),
    ],
    "b": [
        *["@s"] * 14,
        *("if @c; then @l; fi", "if @c; then @l; elif @c; then @l; else @l; fi", "@c && @s", "@c || @s"),
        *("@c && @s || @s", "{ @l; }", "( @l )", "{ @l; } | cat", "{ @l; } & wait", "@s\n@s"),
        *("for @v in @w @w; do @l; @j; @l; done", 'for x in "${@A[@]}"; do S="$S $x"; done'),
        *("for @v in $(many); do @l; done", "for ((z = 0; z < 2; z++)); do @s; @j; done"),
        *("for x in 1 2; do for y in 1 2; do @s; @c && continue 2; @s; done; @s; done",),
        *("while read -r @v; do @s; done <<< $'@t\\n@t'", "while probe @n && [ ${#w} -lt 3 ]; do w+=x; @s; done"),
        *("case @w in @t|x*) @l;; ?) @l;& '') @s;;& *) @s;; esac", "f() { local z @v=@w; @l; @c && return; @l; }"),
        *("g() { @s; return @n; }",),
    ],
    "l": ["@b", "@b", "@b; @b", "@b\n@b"],
    "j": [":", "@c && break", "@c && continue"],
}
START = """declare -A M; r=a
out() { echo "$1"; }; is() { [ "$a" = "$1" ]; }; put() { printf -v "$1" %s "$2"; }
add() { local -n list=$1; list+=("$2"); }; f() { a=$1; }; g() { local b=2; show 0 j=$b "$@"; }
"""
MAX_DEPTH = 5


def script(draw):
    statements = (_filled("@b", draw, 0) for _ in range(draw.randrange(3, 9)))
    return START + "\n".join(statements) + '\nshow 0 k=$a j="$b" i=${c:-1} "${B[@]}"\n'


def _filled(template, draw, depth):
    def choice(found):
        table = TABLES[found[1]]
        return _filled(draw.choice(table if depth < MAX_DEPTH else table[:1]), draw, depth + 1)

    return re.sub(f"@([{''.join(TABLES)}])", choice, template)
