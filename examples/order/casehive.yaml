# An order is reserved, charged and shipped. If it cannot be shipped, it is refunded and released.
#
#   casehive run -i '{"order": "A-1", "total": 40, "country": "FR"}'
#   casehive run -i '{"order": "A-2", "total": 40, "country": "AQ"}'
#
# The second faults. ledger.txt shows what was done and undone, and `casehive case attempts ID` what each agent was
# sent. Add AQ to the courier's countries and run `casehive apply`; `casehive case retry ID` then does it all again.
strict: true

# Each command stands in for a service, and writes a line to ledger.txt.
agents:
  - name: warehouse
    capabilities: [reserve]
    command: |
      echo "reserved $(cat)" >> ledger.txt
      echo '{"shelf": "B7"}'

  - name: warehouse-returns
    capabilities: [release]
    command: echo "released $(cat)" >> ledger.txt

  - name: bank
    capabilities: [charge]
    command: |
      echo "charged $(cat)" >> ledger.txt
      echo "{\"payment\": \"$CASEHIVE_TASK_KEY\"}"

  - name: bank-refunds
    capabilities: [refund]
    command: echo "refunded $(cat)" >> ledger.txt

  - name: courier
    capabilities: [ship]
    command: |
      parcel=$(cat)
      echo "$parcel" | grep -Eq '"country":"(DE|FR|US)"' || { echo 'we do not deliver there' >&2; exit 77; }
      echo "shipped $parcel" >> ledger.txt
