"""Prints the headers that a sender's own library signs a body with: sign.py KIND SECRET SECONDS BODY"""

import json
import sys
from datetime import UTC, datetime

import stripe
from slack_sdk.signature import SignatureVerifier
from standardwebhooks import Webhook

kind, secret, seconds, body = sys.argv[1:]
if kind == "stripe":
    header = stripe.WebhookSignature.generate_signature_header(payload=body, secret=secret, timestamp=int(seconds))
    # While a secret is being changed, there are two.
    headers = {"stripe-signature": header.replace(",", f",v1={'0' * 64},")}
elif kind == "slack":
    signature = SignatureVerifier(secret).generate_signature(timestamp=seconds, body=body)
    headers = {"x-slack-request-timestamp": seconds, "x-slack-signature": signature}
else:
    name = json.loads(body)["id"]
    signature = Webhook(secret).sign(name, datetime.fromtimestamp(int(seconds), UTC), body)
    headers = {"webhook-id": name, "webhook-timestamp": seconds, "webhook-signature": signature}
print(json.dumps(headers))
