# Stands in for a service that is sometimes slow.
read -r grams
[ "$(od -An -N1 -tu1 /dev/urandom)" -lt 90 ] && sleep 0.5
echo $((450 + grams / 10))
