import { request } from "node:http";
import { TOKEN } from "../support/listener-source.ts";
import { resource } from "../support/manifests.ts";

const PORT = 9000;

/** Starts an HTTP source in a namespace from `openTeam("senders")`. It is named after the namespace, as its index is. */
export async function startHttpSource(team, spec = {}) {
  const source = { http: { connection: "senders", port: PORT } };
  await team.apply([
    resource("StreamIngest", team.name, { source, target: { connection: "search", index: team.name }, ...spec }),
  ]);
  await team.reaches("StreamIngest", "Flowing");
  const host = await team.clusterIp(`${team.name}-ingest`);

  /** Sends one record through the Service, by default on a new connection. Gives the status, or the error's code. */
  const post = (record, { token = TOKEN, agent = false } = {}) =>
    new Promise((resolve) => {
      const options = { host, port: PORT, path: "/events", method: "POST", agent, signal: AbortSignal.timeout(20_000) };
      request({ ...options, headers: { authorization: `Bearer ${token}` } }, (reply) =>
        resolve(reply.resume().statusCode),
      )
        .on("error", (error) => resolve(error.code))
        .end(JSON.stringify(record));
    });
  return { host, port: PORT, post };
}
