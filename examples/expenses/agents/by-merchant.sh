# Knows the usual merchants, and declines the rest.
read -r claim
case $claim in
  # This is what goes wrong in the middle of claims.jsonl.
  *2026-0[5-8]-*) echo "the merchant directory has nothing for May to August" >&2; exit 1 ;;
  *taxi:* | *rail:* | *airways:*) category=travel ;;
  *hotel:* | *inn:*) category=lodging ;;
  *bistro:* | *cafe:*) category=meals ;;
  *cloud:*) category=software ;;
  *stationers:*) category=office ;;
  *cinema:* | *spa:*) category=personal ;;
  *) echo "I don't know this merchant" >&2; exit 77 ;;
esac
echo "{\"category\": \"$category\"}"
