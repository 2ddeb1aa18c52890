// Each fault gives false if it found nothing to strike, and is then not counted.
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { OPERATOR_NAMESPACE } from "../stack/chart.ts";
import { kubectl } from "../stack/kubernetes.ts";
import { serverPid, startServerAgain, stopServer } from "../stack/processes.ts";
import { setUser } from "../stack/search.ts";
import { api, podsIn } from "../support/cluster.ts";
import { ready } from "../support/manifests.ts";
import { SYNCS } from "./world.ts";

const TIMEOUTS = { timeout: 240_000, interval: 500 };
const POD_NAMES = {
  files: /^files-run/,
  rows: /^rows-jdbc/,
  log: /^log-jdbc/,
  events: /^events-stream/,
  export: /^export-/,
  objects: /^objects-run/,
  archive: /^archive-/,
  migration: /-copy-/,
};
const CONNECTION_OF = { elasticsearch: "search", postgres: "db", kafka: "events", namenode: "lake", datanode: "lake" };

export function faultsOf(world, signalPod) {
  const { name, links } = world;
  const lingering = [];
  /** Undoes a fault later, while others go on. */
  const later = (milliseconds, undo) =>
    void lingering.push(
      sleep(milliseconds)
        .then(undo)
        .catch(() => undefined),
    );

  async function podOf({ target, choice }) {
    const running = (await podsIn(target === "operator" ? OPERATOR_NAMESPACE : name)).filter(
      ({ metadata, status }) =>
        status.containerStatuses?.[0].state.running && (POD_NAMES[target]?.test(metadata.name) ?? true),
    );
    return running[choice % running.length];
  }
  const onPod = (strike) => async (fault) => {
    const pod = await podOf(fault);
    try {
      if (pod) await strike(pod, fault);
      return pod !== undefined;
    } catch (error) {
      if (error.code === "ESRCH") return false;
      throw error;
    }
  };
  const remove = ({ metadata }, options) =>
    api("DELETE", `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`, options);
  function freeze(pod, milliseconds) {
    signalPod(pod, "SIGSTOP");
    later(milliseconds, () => signalPod(pod, "SIGCONT"));
  }

  const readyConditions = () =>
    Promise.all(Object.entries(SYNCS).map(async ([sync, kind]) => ({ sync, ...ready(await world.get(kind, sync)) })));

  /** The stack's logs go with it, so a failure must say where things stood. */
  async function printState() {
    console.log(await readyConditions());
    for (const namespace of [name, OPERATOR_NAMESPACE]) {
      console.log(await kubectl(["get", "jobs,pods", "-n", namespace]));
    }
  }

  async function syncsNaming(connection, reasons = /./) {
    return (await readyConditions()).filter(
      (condition) =>
        condition.status === "False" &&
        reasons.test(condition.reason) &&
        condition.message.includes(`Connection "${connection}"`),
    );
  }

  /** Starts from a status that blames nothing on the Connection, and lasts until some sync's does. */
  async function outage(connection, reasons, begin, end) {
    await expect.poll(() => syncsNaming(connection), TIMEOUTS).toEqual([]);
    await begin();
    try {
      await expect
        .poll(() => syncsNaming(connection, reasons), { ...TIMEOUTS, message: `an outage of ${connection}` })
        .not.toEqual([]);
    } catch (error) {
      await printState();
      throw error;
    } finally {
      await end();
    }
  }

  const isUp = {
    elasticsearch: async () => (await world.search.call("GET", "/_cluster/health")).status !== "red",
    postgres: () => world.sql("SELECT 1"),
    kafka: () => world.topic.admin.fetchTopicOffsets(name),
    namenode: () => world.hdfs.put(`${world.folder}/probe`, "x").then(() => true),
    datanode: () => isUp.namenode(),
    "kube-apiserver": () => world.kubectl("get", "--raw=/readyz"),
    etcd: () => isUp["kube-apiserver"](),
  };

  const strikes = {
    kill: onPod((pod) => signalPod(pod, "SIGKILL")),
    evict: onPod((pod) => remove(pod)),
    forceDelete: onPod((pod) => remove(pod, { gracePeriodSeconds: 0 })),
    freeze: onPod((pod, { forMs }) => freeze(pod, forMs)),
    /** It wakes after its successor has begun, as on a node that was cut off. */
    replaceFrozen: onPod((pod, { forMs }) => (freeze(pod, 6000 + 3 * forMs), remove(pod, { gracePeriodSeconds: 0 }))),
    killOperator: onPod((pod) => (signalPod(pod, "SIGKILL"), remove(pod))),
    freezeOperator: onPod((pod, { forMs }) => freeze(pod, 6 * forMs)),

    cut: ({ target }) => links[target].cut(),
    loseReplies: ({ target, forMs }) => void (links[target].deafUntil = Date.now() + forMs / 4),
    slow: ({ target, forMs }) => void (links[target].slowUntil = Date.now() + forMs),
    freezeServer({ target, forMs }) {
      const group = -serverPid(target);
      process.kill(group, "SIGSTOP");
      later(forMs, () => process.kill(group, "SIGCONT"));
    },

    async dropSlot() {
      const own = "FROM pg_replication_slots WHERE database = current_database()";
      await world.sql(`SELECT pg_terminate_backend(active_pid, 1000) ${own}`).catch(() => undefined);
      // The worker may be quicker to take it again.
      return (await world.sql(`SELECT pg_drop_replication_slot(slot_name) ${own}`).catch(() => [])).length > 0;
    },

    rescale: ({ target, choice }) =>
      world.patch(SYNCS[target], { [target === "files" ? "parallelism" : "replicas"]: 1 + (choice % 3) }, target),
    async migrate({ target }) {
      const { spec, status } = await world.get("EsIndex", target);
      // Another edit would cancel it, and none would ever end.
      if (
        status?.migration ||
        ready({ status })?.observedGeneration !== (await world.get("EsIndex", target)).metadata.generation
      ) {
        return false;
      }
      await world.patch("EsIndex", { settings: { number_of_shards: 3 - spec.settings.number_of_shards } }, target);
    },

    sever: ({ target }) =>
      outage(
        target,
        /^Unreachable$/,
        () => ((links[target].isSevered = true), links[target].cut()),
        () => (links[target].isSevered = false),
      ),
    rotate({ target, choice }) {
      const password = `rotated-${choice}-${Date.now()}`;
      const revoke = {
        search: () => setUser(name, password),
        db: () => world.sql(`ALTER USER ${name} PASSWORD '${password}'`).then(links.db.cut),
      };
      const update = () =>
        api("PATCH", `/api/v1/namespaces/${name}/secrets/${target}-user`, { stringData: { password } });
      return outage(target, /^AuthenticationFailed$/, revoke[target], update);
    },
    async restart({ target }) {
      await Promise.all(lingering);
      const [stop, start] = [() => stopServer(target), () => startServerAgain(target)];
      // With the API server or its store away, nobody can write a status.
      if (target in CONNECTION_OF) await outage(CONNECTION_OF[target], /./, stop, start);
      else await stop().then(start);
      await expect.poll(() => Promise.try(isUp[target]).catch(() => false), TIMEOUTS).toBeTruthy();
    },
  };

  return {
    strike: async (fault) => (await strikes[fault.kind](fault)) !== false,
    settle: () => Promise.all(lingering),
  };
}
