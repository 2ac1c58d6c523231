// As sign.py, for GitHub, whose signatures have no time.
import { randomUUID } from "node:crypto";
import { sign } from "@octokit/webhooks-methods";

const [, secret, , body] = process.argv.slice(2);
console.log(JSON.stringify({ "x-hub-signature-256": await sign(secret, body), "x-github-delivery": randomUUID() }));
