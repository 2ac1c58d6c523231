. vendor/money.sh
. vendor/tax.sh
. vendor/notify.sh
total=$(with_tax "$1") || exit 1
notify "priced $1"
echo "\"$(as_money "$total")\""
