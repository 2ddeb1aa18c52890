// One sync under test: a unique name, a fault proxy in front of a real search server, and the CLI to run it.
import { expect, onTestFinished } from "vitest";
import { readStack } from "../stack/stack.ts";
import { startCli } from "./cli.ts";
import { startInProcess } from "./in-process.ts";
import { degraded, ready, searchConnection, uniqueName } from "./manifests.ts";
import { startProxy } from "./proxy.ts";
import { searchAdmin } from "./search.ts";

export const SEARCH_SERVERS = ["elasticsearch", "opensearch"];

/** `openSource(name)` gives `manifests(spec)`, which ends with the sync, and whatever else its tests need. */
export async function openSync(openSource, serverName = "elasticsearch", server = readStack()[serverName]) {
  const name = uniqueName();
  const search = searchAdmin(server);
  const proxy = await startProxy(server.url);
  onTestFinished(async () => {
    proxy[Symbol.dispose]();
    await search.deleteIndices(name);
  });
  const source = await openSource(name);

  function launch(start, args) {
    // A source that senders connect to is never caught up, so its fixture ends the run.
    const given = args.filter((argument) => !source.drive || argument !== "--once");
    const process = start(["run", "-o", "json", "-n", sync.namespace, ...given], sync.manifests());
    source.drive?.(process);
    const result = async () => {
      const { exitCode, stdout, stderr } = await process.ended;
      const last = stdout ? JSON.parse(stdout.slice(stdout.search(/^\[$/m))).at(-1) : undefined;
      const status = source.statusOf?.(last?.status) ?? last?.status;
      return { exitCode, stdout, stderr, ...status, ready: ready(last), degraded: degraded(last?.status) };
    };
    const succeeds = async () => {
      const outcome = await result();
      expect(outcome.exitCode, outcome.stderr).toBe(outcome.degraded && given.includes("--once") ? 3 : 0);
      return outcome;
    };
    return { ...process, result, succeeds, stop: () => (process.terminate(), succeeds()) };
  }

  const sync = {
    ...source,
    name,
    namespace: "default",
    search,
    proxy,
    login: { ...server, url: proxy.url },
    /** Merged into every run's spec. */
    spec: {},
    /** Further manifests. */
    others: [],

    isBulk: ({ url }) => url.startsWith(`/${name}`) && url.includes("/_bulk"),
    isCheckpoint: ({ url }) => url.includes("%2Fcheckpoint%2F"),
    isDeadLetter: ({ url }) => url.startsWith(`/tributary-dead-letters-${sync.namespace}/_bulk`),

    manifests() {
      const { target, ...spec } = sync.spec;
      const place = { connection: "search", ...(!target?.indexExpression && { index: name }) };
      return [
        ...searchConnection(sync.login),
        ...sync.others,
        ...source.manifests({ ...spec, target: { ...place, ...target } }),
      ];
    },
    command: (...args) => startCli(args, sync.manifests()).ended,
    /** Starts the executable, which a test can signal. */
    start: (args = ["--once"]) => launch(startCli, args),
    /** Starts a continuous sync, and leaves it running once it is ready. */
    async follow() {
      const running = sync.start([]);
      await running.says(/CaughtUp|Flowing/);
      return running;
    },
    /** Runs to the end, in this process. By default, a server that is slow to answer the first probe would end the run. */
    run: () => launch(startInProcess, ["--once", "--give-up-after=5m"]).succeeds(),
    async runToFailure() {
      const outcome = await launch(startInProcess, ["--once", "--give-up-after=1s"]).result();
      expect(outcome.exitCode, outcome.stderr).toBe(1);
      return outcome;
    },
    documents: () => search.sources(name),
    deadLetters: (options) => search.deadLetters(name, { namespace: sync.namespace, ...options }),
  };
  return sync;
}
