# Goes by what the employee wrote.
read -r claim
case $claim in
  *film* | *massage* | *birthday*) category=personal ;;
  *taxi* | *train* | *flight* | *parking*) category=travel ;;
  *night*) category=lodging ;;
  *lunch* | *dinner* | *coffee*) category=meals ;;
  *licence* | *subscription* | *hosting*) category=software ;;
  *paper* | *cable* | *pens*) category=office ;;
  *) echo "the note does not say what was bought" >&2; exit 77 ;;
esac
echo "{\"category\": \"$category\"}"
