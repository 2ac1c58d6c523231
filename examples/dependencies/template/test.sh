set -e
test "$(sh price.sh 1250)" = '"15.0"' || test "$(sh price.sh 1250)" = '"15.00"'
test "$(sh price.sh 1025)" = '"12.30"'
