# Every agent of this example. The first argument says which; the input is one JSON text or number.
set -eu
input=$(tr -d '"')
export GIT_AUTHOR_NAME=casehive GIT_AUTHOR_EMAIL=casehive@localhost GIT_CONFIG_GLOBAL=/dev/null
export GIT_COMMITTER_NAME=casehive GIT_COMMITTER_EMAIL=casehive@localhost

# The repository is made on first use. Of several agents that make it at once, one wins.
if [ ! -d app ]; then
  new=$(mktemp -d .app.XXXXXX)
  mkdir "$new/app"
  cp -R template/. registry/*/1/. "$new/app"
  git -C "$new/app" init -q -b main
  git -C "$new/app" add .
  git -C "$new/app" commit -qm "Price orders"
  mv "$new/app" . 2>/dev/null || true
  rm -rf "$new"
fi

concerns() {
  printf '{"concerns": [%s]}' "$(sed 's/^\([^ ]*\) \(.*\)/{"category": "dependency", "target": "\1", "detail": "\2"}/' | paste -sd, -)"
}
is_outdated() { ! cmp -s "app/vendor/$1.sh" "registry/$1/2/vendor/$1.sh"; }

case $1 in
price) cd app && sh price.sh "$input" ;;
outdated) for name in $(ls registry); do ! is_outdated "$name" || echo "$name version 2 is out"; done | concerns ;;
advisories) while read -r name why; do ! is_outdated "$name" || echo "$name $why"; done <advisories.txt | concerns ;;
update)
  branch=${input% *} name=${input#* } work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  git clone -q app "$work"
  cp -R "registry/$name/2/." "$work"
  (cd "$work" && sh test.sh >&2 && git add . && git commit -qm "Update $name" && git push -qf origin "HEAD:$branch")
  git -C app diff "main...$branch"
  ;;
merge) git -C app merge -q --no-ff -m "Merge $input" "$input" && git -C app log -1 --format='"%H"' ;;
undo) git -C app revert --no-edit -m 1 "$input" >&2 && git -C app log -1 --format='"%H"' ;;
esac
