import { readFileSync } from "node:fs";
import { request } from "node:https";
import { json } from "node:stream/consumers";

/** Calls the API server as its administrator. A missing object gives undefined. */
export function kubeApi({ url, ca, token }) {
  const trusted = readFileSync(ca);
  return async (method, path, body) => {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const payload = body ? JSON.stringify(body) : "";
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": type,
      "content-length": Buffer.byteLength(payload),
    };
    const response = await new Promise((resolve, reject) => {
      request(url + path, { method, headers, ca: trusted }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const reply = await json(response);
    if (response.statusCode === 404) return undefined;
    if (response.statusCode >= 400) throw new Error(`${method} ${path}: ${reply.message}`);
    return reply;
  };
}
