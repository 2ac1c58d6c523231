# Stands in for four services. The first argument says which; the input is the second of the shift, within two minutes.
read -r second
chance=$(od -An -N1 -tu1 /dev/urandom)
case $1 in
quick)
  if [ "$second" -ge 25 ] && [ "$second" -lt 70 ]; then
    sleep 0.4
    [ "$second" -lt 30 ] || { echo "overloaded" >&2; exit 77; }
  fi
  sleep 0.03 && echo '"billing"'
  ;;
careful) sleep 0.08 && echo '"billing"' ;;
find)
  [ "$chance" -ge 110 ] || sleep 0.3
  sleep 0.05 && echo $((7000 + chance))
  ;;
write) sleep 0.15 && echo '"We are sorry, and have put it right."' ;;
esac
