// Which faults come, and in what order. It follows from the seed alone.
import { seededRandom } from "../support/random.ts";

const WORKERS = ["files", "rows", "log", "events", "export", "objects", "archive", "migration"];
const LINKS = ["search", "db", "lake", "inbox", "outbox"];
const SERVERS = ["elasticsearch", "postgres", "kafka", "namenode", "datanode", "kube-apiserver", "etcd"];

/** By kind: how often it comes, and what it can strike. */
const FAULTS = {
  kill: [6, WORKERS],
  evict: [4, WORKERS],
  forceDelete: [2, WORKERS],
  freeze: [4, WORKERS],
  replaceFrozen: [2, WORKERS],
  killOperator: [1, ["operator"]],
  freezeOperator: [1, ["operator"]],
  cut: [8, LINKS],
  loseReplies: [6, LINKS],
  slow: [4, LINKS],
  freezeServer: [2, ["elasticsearch", "postgres", "kafka", "namenode", "datanode", "seaweedfs", "azurite"]],
  dropSlot: [1, ["log"]],
  rescale: [2, ["files", "events"]],
  migrate: [2, ["rows", "log", "events"]],
};
/** These last until status has named them. */
const OUTAGES = [
  ...LINKS.map((target) => ({ kind: "sever", target })),
  ...["search", "db"].map((target) => ({ kind: "rotate", target })),
];
const FAULTS_PER_OUTAGE = 25;
/** A server takes half a minute to come back. */
const FAULTS_PER_RESTART = 70;

export function scheduleOf(seed, count) {
  const { below, pick } = seededRandom("schedule", seed);
  const kinds = Object.entries(FAULTS).flatMap(([kind, [weight]]) => Array(weight).fill(kind));
  // Taken in turn from a seeded start, so that a long run leaves none out.
  const inTurn =
    (items, turn = below(items.length)) =>
    () =>
      items[turn++ % items.length];
  const [nextOutage, nextServer] = [inTurn(OUTAGES), inTurn(SERVERS)];
  return Array.from({ length: count }, (_, n) => {
    const details = { choice: below(1000), forMs: 200 + below(3000), pauseMs: 100 + below(900) };
    if (n % FAULTS_PER_RESTART === FAULTS_PER_RESTART - 1) return { kind: "restart", target: nextServer(), ...details };
    if (n % FAULTS_PER_OUTAGE === FAULTS_PER_OUTAGE >> 1) return { ...nextOutage(), ...details };
    const kind = pick(kinds);
    return { kind, target: pick(FAULTS[kind][1]), ...details };
  });
}
