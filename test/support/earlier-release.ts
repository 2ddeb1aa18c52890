// The last release that kept all namespaces' state in two shared indices, built from this repository's history.
import { appendFileSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { root, runFolder } from "../stack/processes.ts";
import { ROLES_FILE, setUser } from "../stack/search.ts";
import { readStack } from "../stack/stack.ts";
import { buildOf } from "./builds.ts";
import { startCli } from "./cli.ts";
import { ready, searchConnection, uniqueName } from "./manifests.ts";
import { openProxiedSearch } from "./proxied-search.ts";
import { searchAdmin } from "./search.ts";

const COMMIT = "103222a";
export const SHARED = ["tributary-state", "tributary-dead-letters"];

/** The documented roles, as one, for a team whose namespace and indices have this name. */
export function roleOf(file, names, team) {
  const text = readFileSync(file, "utf8");
  const roles = parse(text.replaceAll("YOUR-INDICES", `${team}*`).replaceAll("YOUR-NAMESPACE", team));
  const chosen = [...names, "tributary_write", "tributary_export", "tributary_manage"].map((name) => roles[name]);
  return { cluster: chosen.flatMap(({ cluster = [] }) => cluster), indices: chosen.flatMap(({ indices }) => indices) };
}

/** A namespace with a user of its own, which runs manifests under either release. */
export async function openTeam(serverName = "elasticsearch", name = uniqueName()) {
  const server = readStack()[serverName];
  const { search, proxy } = await openProxiedSearch(server, name);
  const own = SHARED.map((index) => `${index}-${name}`);
  const login = { ...server, url: proxy.url, ...(server.username && { password: "team-password" }) };
  const ROLES = {
    old: () => roleOf(`${buildOf(COMMIT)}/docs/elasticsearch-roles.yaml`, ["tributary_state"], name),
    upgrading: () => roleOf(ROLES_FILE, ["tributary_state", "tributary_upgrade"], name),
    new: () => roleOf(ROLES_FILE, ["tributary_state"], name),
  };
  const asUser = () => searchAdmin({ ...login, url: server.url, admin: undefined });

  /** Logs in as a user with one of those roles, from now on. The server reloads its files by itself. */
  async function grant(role) {
    if (!server.username) return;
    login.username = uniqueName();
    appendFileSync(runFolder("elasticsearch/config/roles.yml"), stringify({ [login.username]: ROLES[role]() }));
    setUser(login.username, login.password, [login.username]);
    async function privileges() {
      // If the server saw the user before the role, it remembers the role as missing.
      await search.call("POST", `/_security/role/${login.username}/_clear_cache`);
      return asUser().call("GET", "/_security/user/_privileges").catch(String);
    }
    await expect.poll(privileges).toHaveProperty("indices.0");
  }

  function start(build, args, manifests) {
    const process = startCli([...args, "-n", name], [...searchConnection(login), ...manifests], build);
    /** Gives each resource's status, by its kind. A run that is ready but has many dead letters counts as a success. */
    async function exits(code) {
      const { exitCode, stdout, stderr } = await process.ended;
      expect(exitCode === 3 ? 0 : exitCode, stderr).toBe(code);
      expect(stdout, stderr).not.toBe("");
      return Object.fromEntries(JSON.parse(stdout).map((each) => [each.kind, { ...each.status, ready: ready(each) }]));
    }
    return { ...process, exits };
  }
  const ONCE = ["run", "-o", "json", "--once", "--give-up-after=5s"];
  const stored = (index) =>
    search.hits(index, { wildcard: { [index.includes("state") ? "identity" : "sync"]: `*/${name}/*` } });

  return {
    name,
    search,
    asUser,
    proxy,
    login,
    own,
    stored,
    grant,
    earlier: (manifests, args = ONCE) => start(buildOf(COMMIT), args, manifests),
    current: (manifests, args = ONCE) => start(root, args, manifests),
    leftInShared: async () => (await Promise.all(SHARED.map(stored))).flat(),
  };
}
